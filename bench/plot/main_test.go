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
	compare := write("compare", `{"pes": 2, "cores": 2, "rounds": 3, "rows": [
		{"label": "a<b", "section": "like-for-like", "best_over_ours": {"median": 0.75, "least": 0.1, "most": 1.5}},
		{"label": "sort", "section": "whole programs", "best_over_ours_c": {"median": 12, "least": 11, "most": 13}},
		{"label": "unopposed", "section": "like-for-like"},
		{"label": "cached", "section": "variants", "best_over_ours": {"median": 40, "least": 30, "most": 50}}]}`)
	pes := write("pes", `[{"name": "lock", "pes": 1, "median_ns": 20}, {"name": "lock", "pes": 2, "median_ns": 2000}]`)
	if err := drawAll(dir, ".svg", compare, "", pes); err != nil {
		t.Fatal(err)
	}
	for name, labels := range map[string]map[string]bool{
		// The axis reaches 0.125 only for the whisker's sake.
		"speedup.svg": {"a&lt;b": true, "0.75": true, "0.125": true, "12.0": true, "unopposed": false, "cached": false},
		"scaling.svg": {"lock": true, "1 µs": true},
	} {
		text, _ := os.ReadFile(dir + "/" + name)
		for label, want := range labels {
			if got := strings.Contains(string(text), ">"+label+"<"); got != want {
				t.Errorf("%s has the label %s: %v, want %v", name, label, got, want)
			}
		}
	}
	if drawAll(dir, ".svg", pes, "", "") == nil || drawAll(dir, ".svg", "", pes, "") == nil {
		t.Error("the wrong file for an option is no error")
	}
}
