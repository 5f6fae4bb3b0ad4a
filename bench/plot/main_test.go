package main

import (
	"os"
	"strings"
	"testing"
)

func TestDrawsWhatItIsGiven(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return dir + "/" + name
	}
	compare := write("compare", `{"pes": 2, "cores": 2, "rows": [{"workload": "a<b", "speedup": 0.75}]}`)
	pes := write("pes", `[{"name": "lock", "pes": 1, "median_ns": 20}, {"name": "lock", "pes": 2, "median_ns": 2000}]`)
	if err := drawAll(dir, compare, "", pes); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"speedup.svg": ">a&lt;b<", "scaling.svg": ">lock<"} {
		if text, _ := os.ReadFile(dir + "/" + name); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
	if drawAll(dir, pes, "", "") == nil || drawAll(dir, "", pes, "") == nil {
		t.Error("the wrong file for an option is no error")
	}
}
