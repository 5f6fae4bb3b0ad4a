package config

import "testing"

func TestIsAddress(t *testing.T) {
	for text, want := range map[string]bool{
		"a:7411": true, "ring-0.ring.default.svc.:1": true, "10.0.0.1:65535": true, "[fd00::1]:7411": true, "[fe80::1%eth0]:7411": true,
		"": false, "a": false, "7411": false, ":7411": false, "a:": false, "a:0": false, "a:65536": false, "a:http": false, "a: 1": false, "fd00::1": false,
		"[fd00::1]": false, "[]:1": false, "tcp://a:7411": false, "a:1,b:2": false, "me@a:7411": false, "$(NAME)-0:7411": false,
	} {
		if isAddress(text) != want {
			t.Errorf("isAddress(%q) is not %t", text, want)
		}
	}
}
