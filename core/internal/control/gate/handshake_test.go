package gate

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net/netip"
	"slices"
	"testing"
)

var testKey = key{secret, netip.MustParseAddrPort("127.0.0.1:1")}

func greetingOf(version uint32) []byte {
	return append(binary.BigEndian.AppendUint32([]byte(magic), version), make([]byte, nonceBytes)...)
}

// FuzzHandshake checks that no bytes chosen in advance pass for either end, and that few are read.
func FuzzHandshake(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add(greetingOf(Version + 1))
	f.Add(greetingOf(Version)[:20])
	f.Add(slices.Concat(greetingOf(Version), make([]byte, 100)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, end := range []func(io.ReadWriter) error{
			testKey.prove,
			func(conn io.ReadWriter) error { _, err := testKey.challenge(conn); return err },
		} {
			input, output := bytes.NewReader(data), new(bytes.Buffer)
			if end(struct {
				io.Reader
				io.Writer
			}{input, output}) == nil {
				t.Fatal("a stranger passed")
			}
			const most = preambleBytes + nonceBytes + sha256.Size
			if len(data)-input.Len() > most || output.Len() > most || bytes.Contains(output.Bytes(), []byte(secret)) {
				t.Fatalf("read %d bytes, and wrote %q", len(data)-input.Len(), output)
			}
		}
		if name, err := readName(bytes.NewReader(data)); err == nil && name != string(data[1:1+int(data[0])]) {
			t.Fatalf("the name is %q", name)
		}
	})
}
