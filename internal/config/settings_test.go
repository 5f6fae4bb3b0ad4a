package config

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	goodSizes = map[string]int64{
		"0": 0, "20m": 20971520, "3.1M": 3250586, ".5m": 524288, "20kk": 20480, "1GB": 1 << 30, "1GiB": 1 << 30,
		" 512 MB ": 512 << 20, "2t": 2 << 40, "7.": 7, "0.1": 1, "9223372036854775807": math.MaxInt64,
		"1e9": 1e9, "1.5E+3": 1500, "25e-1": 3, "1e3 kB": 1024000, "0e99999999999999999999": 0, "1e-99999999999999999999": 1,
	}
	badSizes = []string{"1,5G", "-1", "+1", "20x", "inf", "nan", "1e", "1EB", "e9", "1e+-9", "1e9.5", "1e19", "1e99999999999999999999", ".", "k", "1.2.3", "9223372036854775808", "8388608t", "1 2"}
)

func TestParseSize(t *testing.T) {
	for text, want := range goodSizes {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range badSizes {
		t.Setenv(HeapSizeVar, text)
		if _, err := Read(); err == nil || !strings.Contains(err.Error(), HeapSizeVar+"="+strconv.Quote(text)) {
			t.Errorf("%q gives error %v", text, err)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for text := range goodSizes {
		f.Add(text)
	}
	for _, text := range badSizes {
		f.Add(text)
	}
	grammar := regexp.MustCompile(`(?s)^((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:[\s\v\x{85}\pZ]*([kmgtKMGT]).*)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseSize(text)
		parts := grammar.FindStringSubmatch(strings.TrimSpace(text))
		if parts == nil {
			if err == nil {
				t.Fatalf("accepted %q", text)
			}
			return
		}
		want, _ := strconv.ParseFloat(parts[1], 64)
		want *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}[strings.ToLower(parts[2])]
		if err != nil && want < 0x1p63 || err == nil && math.Abs(float64(got)-want) > 1+want/1e15 {
			t.Fatalf("ParseSize(%q) = %d, %v; want about %g", text, got, err, want)
		}
	})
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		env  []string
		want Settings
	}{
		{[]string{HeapSizeVar, ""}, Settings{Grace: time.Second, HeapSize: NoCap, Stall: 10 * time.Second}},
		{[]string{"SMA_SYMMETRIC_SIZE", "1k", "PGAS_STALL", "0"}, Settings{Grace: time.Second, HeapSize: 1024}},
		{[]string{"SMA_SYMMETRIC_SIZE", "bad", HeapSizeVar, "2k", "PGAS_STALL", "1s"}, Settings{Grace: time.Second, HeapSize: 2048, Stall: time.Second}},
		{[]string{EncryptVar, "0", MixedBuildsVar, "1", "PGAS_STALL", "0"}, Settings{Grace: time.Second, HeapSize: NoCap, Plain: true, MixedBuilds: true}},
		{[]string{GraceVar, " 2m ", "PGAS_STALL", "0"}, Settings{Grace: 2 * time.Minute, HeapSize: NoCap}},
		{[]string{"SHMEM_VERSION", "0", "SMA_INFO", "no", "SMA_DEBUG", "1", "PGAS_STALL", "0"}, Settings{Grace: time.Second, HeapSize: NoCap, Version: true, Info: true, Debug: true}},
	} {
		t.Run("", func(t *testing.T) {
			for i := 0; i < len(c.env); i += 2 {
				t.Setenv(c.env[i], c.env[i+1])
			}
			t.Setenv(SimulateVar, "")
			t.Setenv(SeedVar, "7")
			c.want.Seed, c.want.HostTimeout, c.want.TraceMin = 7, time.Minute, 10*time.Microsecond
			if got, err := Read(); got != c.want || err != nil {
				t.Errorf("%q gives %+v, %v", c.env, got, err)
			}
		})
	}
	t.Setenv(EncryptVar, "never")
	if _, err := Read(); err == nil || !strings.Contains(err.Error(), "1 or 0") {
		t.Errorf("a word that is no switch gives %v", err)
	}
	t.Setenv(EncryptVar, "")
	t.Setenv("PGAS_STALL", "10")
	if _, err := Read(); err == nil || !strings.Contains(err.Error(), "30s") {
		t.Errorf("a duration without a unit gives %v", err)
	}
}
