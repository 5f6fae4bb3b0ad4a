package hostlist

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

func parse(t *testing.T, list string) []Host {
	t.Helper()
	var l List
	testkit.Must(t, l.Parse(list))
	return l.Entries
}

func write(t *testing.T, text string) (name string) {
	name = t.TempDir() + "/hosts"
	testkit.Must(t, os.WriteFile(name, []byte(text), 0o666))
	return name
}

func show(hosts []Host) string {
	var words []string
	for _, h := range hosts {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s:%d/%d", h.Name, h.PEs, h.Port), "/0"))
	}
	return strings.Join(words, " ")
}

func TestDeal(t *testing.T) {
	cyclic, again := Mapping{Cyclic: true}, Mapping{Oversubscribe: true}
	for _, c := range []struct {
		list        string
		pes         int // 0 for the default
		mapping     Mapping
		want, ranks string
	}{
		{"a,b", 0, Mapping{}, "a:1 b:1", "01"},
		{"a, b", 8, Mapping{}, "a:4 b:4", "00001111"},
		{"a,b,c", 7, Mapping{}, "a:3 b:2 c:2", "0001122"},
		{"a,b,c", 2, Mapping{}, "a:1 b:1", "01"},
		{"a:4,b", 0, Mapping{}, "a:4 b:1", "00001"},
		{"a:4,b:4", 5, Mapping{}, "a:4 b:1", "00001"},
		{"a,b,A", 0, Mapping{}, "a:2 b:1", "001"},
		{"a,b,a", 6, Mapping{}, "a:4 b:2", "000011"},
		{"a:0,b,c slots=0,d", 4, Mapping{}, "b:2 d:2", "0011"},
		{"a port=1,a port=2,a port=1", 0, Mapping{}, "a:2/1 a:1/2", "001"},
		{"me@a:2,10.0.0.1:3", 0, Mapping{}, "me@a:2 10.0.0.1:3", "00111"},
		{"fd00::1,me@[fd00::2]:2,fd00::", 0, Mapping{}, "fd00::1:1 me@fd00::2:2 fd00:::1", "0112"},
		{"a,b,c", 7, cyclic, "a:3 b:2 c:2", "0120120"},
		{"a:4,b:1,c:2", 0, cyclic, "a:4 b:1 c:2", "0120200"},
		{"a:4,b:4,c:4", 2, cyclic, "a:1 b:1", "01"},
		{"a:2,b:2", 7, again, "a:4 b:3", "0011001"},
		{"a:2,b:2", 3, again, "a:2 b:1", "001"},
	} {
		entries := parse(t, c.list)
		if c.pes == 0 {
			c.pes = Slots(entries)
		}
		p, err := Deal(entries, c.pes, c.mapping)
		testkit.Must(t, err)
		testkit.Equal(t, c.list, show(p.Hosts), c.want)
		testkit.Equal(t, "the ranks of "+c.list, strings.ReplaceAll(fmt.Sprint(p.HostOf), " ", ""), "["+c.ranks+"]")
	}
	for list, want := range map[string]string{"a:2,b": "add up to 3", "a:0": "count of 0"} {
		_, err := Deal(parse(t, list), 4, cyclic)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"a:2\nb\n",
		"a\na\nb",
		"\ufeff# ours\r\n\r\n a\tSLOTS=2 # two\r\nb  \r\n",
		"a slots = 2 max_slots=8\rb\r",
		"a\u00a0max-slots=2\nb : 1\n",
		"\xff\xfea\x00:\x002\x00\r\x00\n\x00b\x00",
		"a cpu=2\nhead slots=0\nb count=1\n",
		"a:2 binding=user:0,3 ifhn=a-ib\nb ifhn=10.0.0.2\n",
	} {
		var l List
		testkit.Must(t, l.ReadFile(write(t, text)))
		testkit.Equal(t, text, show(Distinct(l.Entries)), "a:2 b:1")
	}
}

func TestKeys(t *testing.T) {
	var l List
	testkit.Must(t, l.ReadFile(write(t, "n[1, 2] user=me Port=2222 ifhn=x\nme@b:3 username=me binding=rr ifhn=y\n")))
	testkit.Equal(t, "the hosts", show(l.Entries), "me@n1:0/2222 me@n2:0/2222 me@b:3")
	testkit.Equal(t, "what is ignored", l.Ignored, []string{"ifhn=", "binding="})
}

func TestBadLinesAreRefusedByNumber(t *testing.T) {
	for _, line := range []string{
		"-v", "me@-v", "-l@a", "a;b", "$HOME", "a,b", "a b", "a 4", "a:", "a:-1", "a:4097", "a:2.5", "a:2:3",
		"a slots", "a slots=", "a:2 slots=2", "a slots=2 cpu=2", "a cores=2", "slots=2", "@a", "a@", "[a", "a\x00", "a:2 max_slots=x",
		"a user=-l", "me@a user=you", "a port=0", "a port=65536", "a port=ssh",
		"n[]", "n[1", "n1]", "n[2-1]", "n[1-]", "n[-1]", "n[1,]", "n[1-2-3]", "n[a-c]", "n[1–4]", "n[[1-2]]", "n[1 2]", "-[1-2]",
	} {
		var l List
		if err := l.ReadFile(write(t, "# first\r\nok\r\n"+line+"\r\n")); !strings.HasPrefix(fmt.Sprint(err), "line 3: ") {
			t.Errorf("%q gives %v", line, err)
		}
	}
	testkit.Contains(t, fmt.Sprint(new(List).ReadFile(write(t, "# none\n"))), "no host")
}

func TestRanges(t *testing.T) {
	for list, want := range map[string]string{
		"n[01-03,07],gpu1":  "n01:0 n02:0 n03:0 n07:0 gpu1:0",
		"n[9-11]:2":         "n9:2 n10:2 n11:2",
		"n[ 098 - 100, 7 ]": "n098:0 n099:0 n100:0 n7:0",
		"me@r[1-2]n[3-4].x": "me@r1n3.x:0 me@r1n4.x:0 me@r2n3.x:0 me@r2n4.x:0",
		"10.0.0.[1-2]":      "10.0.0.1:0 10.0.0.2:0",
		"[10.0.0.1]:2":      "10.0.0.1:2",
	} {
		testkit.Equal(t, list, show(parse(t, list)), want)
	}
	testkit.Equal(t, "the most names", len(parse(t, "r[1-256]n[1-256]")), maxNames)
	for list, want := range map[string]string{
		"n[0-65536]": "over 65536 hosts", "n[1-999999999999999999]": "over 65536 hosts", "r[1-256]n[0-256]": "over 65536 hosts",
		"a[1-10],b[1-65530]": "over 65536 hosts", strings.Repeat("[1]", 1<<16): "over 512 bytes", strings.Repeat("n", 600) + "[1-2]": "over 512 bytes",
	} {
		testkit.Contains(t, fmt.Sprint(new(List).Parse(list)), want)
	}
}

// Whatever is accepted gives names that are safe to hand to ssh, and that mean themselves.
func FuzzRanges(f *testing.F) {
	for _, seed := range []string{"n[01-04,07],gpu1", "me@r[1-2]n[9-10]:2", "[fd00::1]:2,a slots=0", "n[1-2] user=me port=22 ifhn=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		var l List
		if l.Parse(list) != nil || l.Entries == nil {
			return
		}
		if len(l.Entries) > maxNames+len(list) {
			t.Fatalf("%d hosts", len(l.Entries))
		}
		for _, h := range slices.Concat(l.Entries[:1], l.Entries[len(l.Entries)-1:]) {
			if strings.HasPrefix(h.Name, "-") || strings.ContainsAny(h.Name, "[], \t\n'\"$;") {
				t.Fatalf("a host is called %q", h.Name)
			}
			testkit.Equal(t, "the name read again", parse(t, h.Name), []Host{{Name: h.Name}})
		}
		p, err := Deal(l.Entries, 9, Mapping{Cyclic: len(list)%2 == 0, Oversubscribe: true})
		testkit.Must(t, err)
		testkit.Equal(t, "the PEs", []int{Slots(p.Hosts), len(p.HostOf)}, []int{9, 9})
	})
}

func TestAllocations(t *testing.T) {
	for _, c := range []struct{ variable, value, tasks, want string }{
		{SlurmVar, "n[01-02],gpu1", "4(x2),1", "n01:4 n02:4 gpu1:1"},
		{SlurmVar, "n[1-3]", "2,0,1", "n1:2 n3:1"},
		{SlurmVar, "a,b", "", "a:1 b:1"},
		{"PBS_NODEFILE", write(t, "a\nb\na\n"), "", "a:2 b:1"},
		{"PE_HOSTFILE", write(t, "a.x 4 all.q@a.x UNDEFINED\nb 2 all.q@b 0,0:0,1\na.x 1 long.q@a.x <NULL>\n"), "", "a.x:5 b:2"},
		{"LSB_DJOB_HOSTFILE", write(t, "a\na\nb\n"), "", "a:2 b:1"},
		{"LSB_MCPU_HOSTS", "a 4 b 2 ", "", "a:4 b:2"},

		{SlurmVar, "a,b", "2(x999999999)", "counts more hosts"},
		{SlurmVar, "a,b", "2", "counts fewer hosts"},
		{SlurmVar, "a,b", "2x2", `SLURM_TASKS_PER_NODE has "2x2"`},
		{"PBS_NODEFILE", "/absent", "", "from PBS_NODEFILE: open /absent"},
		{"PE_HOSTFILE", write(t, "a 1\nb\n"), "", "line 2: it should have a host, and then its slots"},
		{"LSB_MCPU_HOSTS", "a 4 b", "", "a count after each host"},
	} {
		for _, system := range batchSystems {
			t.Setenv(system.variable, "")
		}
		t.Setenv(c.variable, c.value)
		t.Setenv("SLURM_TASKS_PER_NODE", c.tasks)
		hosts, variable, err := Allocation()
		testkit.Equal(t, "the variable", variable, c.variable)
		if err != nil {
			testkit.Contains(t, err.Error(), c.want)
		} else {
			testkit.Equal(t, c.value, show(hosts), c.want)
		}
	}
}
