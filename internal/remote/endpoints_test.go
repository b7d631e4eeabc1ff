package remote

import (
	"strings"
	"testing"
)

func TestEndpointsMayBeWrittenLoosely(t *testing.T) {
	for _, tc := range []struct {
		written []string
		want    string
		secure  bool
	}{
		{[]string{"a:1", "b:2"}, "a:1 b:2", false},
		{[]string{" a:1 , b:2,", "", "c:3\n"}, "a:1 b:2 c:3", false},
		{[]string{"http://a:1/", "a:1", "HTTP://b:2"}, "a:1 b:2", false},
		{[]string{"a", "http://b"}, "a:7400 b:80", false},
		{[]string{"a:1", "https://b", "c:3"}, "a:1 b:443 c:3", true},
		{[]string{"[::1]:65535", "[::1]"}, "[::1]:65535 [::1]:7400", false},
	} {
		got, secure, err := parseEndpoints(tc.written)
		if err != nil || strings.Join(got, " ") != tc.want || secure != tc.secure {
			t.Errorf("%q: got %q, secure %t, %v; want %s, secure %t", tc.written, got, secure, err, tc.want, tc.secure)
		}
	}
}

func TestBadEndpointIsRefusedWithItsCause(t *testing.T) {
	for written, text := range map[string]string{
		"": "no endpoint", ",, ,": "no endpoint",
		":7400": "HOST:PORT", "a:port": "HOST:PORT", "::1": "HOST:PORT", "a:1/ids": "HOST:PORT", "a:1?x=1": "HOST:PORT",
		"a:0": "65535", "a:65536": "65535",
		"redis://a:1":        "http or https",
		"a:1,http://":        `"http://"`,
		"http://me:pass@a:1": "password",
	} {
		if _, err := New([]string{written}, Credentials{}); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v, want an error that mentions %s", written, err, text)
		}
	}
}
