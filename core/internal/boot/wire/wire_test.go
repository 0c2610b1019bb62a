package wire

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMessagesSurviveTheTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := Message{
			Kind:    Kind(rapid.Byte().Draw(t, "kind")),
			Numbers: rapid.SliceOf(rapid.IntRange(math.MinInt32, math.MaxInt32)).Draw(t, "numbers"),
			Data:    rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
		}
		encoded := sent.Encode()
		body := len(encoded) - headerBytes
		got, err := Read(bytes.NewReader(encoded), body)
		if err != nil || got.Kind != sent.Kind || !slices.Equal(got.Numbers, sent.Numbers) || !bytes.Equal(got.Data, sent.Data) {
			t.Fatalf("got %v, %v", got, err)
		}
		if _, err := Read(bytes.NewReader(encoded), body-1); !errors.Is(err, ErrTooLong) {
			t.Fatalf("over the limit: %v", err)
		}
		if _, err := Read(bytes.NewReader(encoded[:len(encoded)-1]), body); err == nil {
			t.Fatal("a cut message was read")
		}
	})
}

func TestBlobsRefusesLengthsThatDoNotAddUp(t *testing.T) {
	for _, lengths := range [][]int{{-1, 4}, {2, 2}, {1, 1}, {3}, {1, 1, 1}} {
		if _, ok := (Message{Kind: Gathered, Numbers: lengths, Data: []byte("abc")}).Blobs(2); ok {
			t.Errorf("%v passed for two blobs of three bytes", lengths)
		}
	}
}
