package hostlist

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

func TestDeal(t *testing.T) {
	for _, c := range []struct {
		list string
		pes  int // 0 for the default
		want string
	}{
		{"a,b", 0, "[{a 1} {b 1}]"},
		{"a, b", 8, "[{a 4} {b 4}]"},
		{"a,b,c", 7, "[{a 3} {b 2} {c 2}]"},
		{"a,b,c", 2, "[{a 1} {b 1}]"},
		{"a:4,b", 0, "[{a 4} {b 1}]"},
		{"a:4,b:4", 5, "[{a 4} {b 1}]"},
		{"a,b,A", 0, "[{a 2} {b 1}]"},
		{"a,b,a", 6, "[{a 4} {b 2}]"},
		{"me@a:2,10.0.0.1:3", 0, "[{me@a 2} {10.0.0.1 3}]"},
		{"fd00::1,me@[fd00::2]:2,fd00::", 0, "[{fd00::1 1} {me@fd00::2 2} {fd00:: 1}]"},
	} {
		entries, err := Parse(c.list)
		testkit.Must(t, err)
		if c.pes == 0 {
			c.pes = Slots(entries)
		}
		hosts, err := Deal(entries, c.pes)
		testkit.Must(t, err)
		testkit.Equal(t, c.list, fmt.Sprint(hosts), c.want)
	}
	_, err := Deal([]Host{{"a", 2}, {"b", 0}}, 4)
	testkit.Contains(t, fmt.Sprint(err), "add up to 3")
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"a:2\nb\n",
		"a\na\nb",
		"\ufeff# ours\r\n\r\n a\tSLOTS=2 # two\r\nb  \r\n",
		"a slots = 2 max_slots=8\rb\r",
		"a\u00a0max-slots=2\nb : 1\n",
		"\xff\xfea\x00:\x002\x00\r\x00\n\x00b\x00",
	} {
		entries, err := Read(strings.NewReader(text))
		testkit.Must(t, err)
		hosts, err := Deal(entries, Slots(entries))
		testkit.Must(t, err)
		testkit.Equal(t, text, hosts, []Host{{"a", 2}, {"b", 1}})
	}
}

func TestBadLinesAreRefusedByNumber(t *testing.T) {
	for _, line := range []string{
		"-v", "me@-v", "-l@a", "a;b", "$HOME", "a,b", "a b", "a 4", "a:", "a:0", "a:-1", "a:4097", "a:2.5", "a:2:3",
		"a slots", "a slots=", "a:2 slots=2", "a cores=2", "slots=2", "@a", "a@", "[a", "a\x00",
	} {
		_, err := Read(strings.NewReader("# first\r\nok\r\n" + line + "\r\n"))
		if !strings.HasPrefix(fmt.Sprint(err), "line 3: ") {
			t.Errorf("%q gives %v", line, err)
		}
	}
	_, err := Read(strings.NewReader("# none\n"))
	testkit.Contains(t, fmt.Sprint(err), "no host")
}
