package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

const want = `id,part,note,date,quantity,price
p1,bolt,"M6, zinc",2024-01-20,40,0.25
p2,nail,"5"" long;
sold by weight",2024-01-17,200,0.06
p2,nail,"5"" long;
sold by weight",2024-03-15,1500,0.05
p3,washer,,2024-04-30,12,0.1
`

func contents(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	testkit.Must(t, err)
	return string(text)
}

func TestJoin(t *testing.T) {
	parts := contents(t, "testdata/parts.csv")
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		join := func(left string) error {
			if pe.Rank() == 0 {
				testkit.Must(t, os.WriteFile(dir+"/left", []byte(left), 0o666))
			}
			return run(pe.World(), dir+"/left", "testdata/orders.csv", dir+"/out")
		}
		for _, left := range []string{
			parts, strings.TrimSpace(parts), strings.ReplaceAll(parts, "\n", "\r\n"), "\ufeff\"id\"" + parts[2:],
			"ID " + parts[2:], strings.Replace(parts, "p1", " p1 ", 1), parts + "\n,,\n  \n", parts + "p5,long," + strings.Repeat("x", 100_000),
			strings.Repeat("\r\n", 40) + parts,
		} {
			testkit.Must(t, join(left))
			testkit.Equal(t, "the result", contents(t, dir+"/out"), want)
		}
		for _, c := range [][2]string{
			{strings.ReplaceAll(parts, "\n", "\r"), "line 1: a carriage return"},
			{"", `no column "id"`},
			{"id;part\np1;bolt\n", `no column "id" in ["id;part"]`},
			{parts + "p5,rivet\n", `the row ["p5" "rivet"] has 2 fields`},
			{parts + "p5,\"rivet,\n", "line 7: a quote is never closed"},
		} {
			testkit.Contains(t, fmt.Sprint(join(c[0])), c[1])
			testkit.Equal(t, "the old result", contents(t, dir+"/out"), want)
		}
	}, 1, 3, 7)
}

func TestJoinWithSemicolons(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		*key, *comma = "part", ";"
		dir := testkit.SharedDir(t, pe)
		if pe.Rank() == 0 {
			testkit.Must(t, os.WriteFile(dir+"/left", []byte("price;part\n0,25;bolt\n0,06;nail\n"), 0o666))
			testkit.Must(t, os.WriteFile(dir+"/right", []byte("part;note\nnail;\"long;\nthin\"\nbolt;M6\n"), 0o666))
		}
		testkit.Must(t, run(pe.World(), dir+"/left", dir+"/right", dir+"/out"))
		testkit.Equal(t, "the result", contents(t, dir+"/out"), "part,price,note\nbolt,\"0,25\",M6\nnail,\"0,06\",\"long;\nthin\"\n")
	}, 3)
}
