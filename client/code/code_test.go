package code_test

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-ids/allot/client/code"
)

type form struct {
	name    string
	highest int64
	encode  func(int64) (string, error)
	decode  func(string) (int64, error)
}

var (
	testKey  = []byte("0123456789abcdef")
	short    = form{"short", math.MaxInt64, code.Encode, code.Decode}
	sortable = form{"sortable", math.MaxInt64, code.EncodeSortable, code.DecodeSortable}
	forms    = []form{short, sortable, scrambled(4, ""), scrambled(7, ""), scrambled(10, ""), scrambled(11, ""), scrambled(20, "")}
)

func scrambled(length int, tweak string) form {
	s, err := code.NewScrambler(testKey, length, tweak)
	if err != nil {
		panic(err)
	}
	return form{"scrambled", s.Max(), s.Encode, s.Decode}
}

func TestKnownCodes(t *testing.T) {
	for _, c := range []struct {
		form
		id   int64
		code string
	}{
		{short, 0, "a"}, {short, 61, "9"}, {short, 62, "ab"}, {short, 32564233, "JBNmc"}, {short, math.MaxInt64, "hWifIaXiv9k"},
		{sortable, 0, "00000000000"}, {sortable, 62, "00000000010"}, {sortable, math.MaxInt64, "AzL8n0Y58m7"},
	} {
		if got, err := c.encode(c.id); err != nil || got != c.code {
			t.Errorf("%s: %d gives %q (%v), want %q", c.name, c.id, got, err, c.code)
		}
		if got, err := c.decode(c.code); err != nil || got != c.id {
			t.Errorf("%s: %q gives %d (%v), want %d", c.name, c.code, got, err, c.id)
		}
	}
}

func TestEveryIDComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, f := range forms {
			for _, id := range []int64{0, f.highest, rapid.Int64Range(0, f.highest).Draw(t, "id")} {
				text, err := f.encode(id)
				if back, backErr := f.decode(text); cmp.Or(err, backErr) != nil || back != id {
					t.Fatalf("%s: %d gives %q (%v), and that %d (%v)", f.name, id, text, err, back, backErr)
				}
			}
		}
	})
}

func TestSortableCodesSortAsTheirIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.Int64Range(0, math.MaxInt64-1).Draw(t, "a")
		for _, b := range []int64{a + 1, rapid.Int64Min(0).Draw(t, "b")} {
			codeA, _ := code.EncodeSortable(a)
			codeB, _ := code.EncodeSortable(b)
			if strings.Compare(codeA, codeB) != cmp.Compare(a, b) {
				t.Fatalf("%d is %q, and %d is %q", a, codeA, b, codeB)
			}
		}
	})
}

func TestAnIDThatDoesNotFitIsRefused(t *testing.T) {
	for _, f := range forms {
		for _, id := range []int64{-1, f.highest + 1} {
			if got, err := f.encode(id); !errors.Is(err, code.ErrRange) {
				t.Errorf("%s: %d gives %q (%v)", f.name, id, got, err)
			}
		}
	}
	for length, want := range map[int]int64{4: 14_776_335, 10: 839_299_365_868_340_223, code.FullLength: math.MaxInt64} {
		if got := scrambled(length, "").highest; got != want {
			t.Errorf("length %d holds up to %d, want %d", length, got, want)
		}
	}
}

func TestOtherSpellingsAndOverflowAreRefused(t *testing.T) {
	for f, texts := range map[*form][]string{
		&short:                 {"", "aa", "ba", "JBNmca", " b", "b\n", "-b", "é", "iWifIaXiv9k", "99999999999", "aaaaaaaaaaw", "aaaaaaaaaaab"},
		&sortable:              {"", "1", "000000000001", "0000000000-", "AzL8n0Y58m8", "M0000000000", "zzzzzzzzzzz"},
		new(scrambled(4, "")):  {"", "abc", "abcde", "_bcd", "abc_", "abé"},
		new(scrambled(20, "")): {strings.Repeat("a", 20), strings.Repeat("9", 20)},
	} {
		for _, text := range texts {
			if id, err := f.decode(text); !errors.Is(err, code.ErrInvalid) {
				t.Errorf("%s: %q gives %d (%v)", f.name, text, id, err)
			}
		}
	}
}

func TestABadKeyOrLengthIsRefused(t *testing.T) {
	for _, c := range []struct{ keyBytes, length int }{{0, 7}, {15, 7}, {33, 7}, {16, 3}, {16, 21}, {16, -1}} {
		if _, err := code.NewScrambler(make([]byte, c.keyBytes), c.length, ""); err == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}

func TestASharedScramblerGivesDistinctCodesInNoOrder(t *testing.T) {
	const goroutines, each = 4, 5000
	f := scrambled(4, "links")
	codes := make([]string, goroutines*each)
	var encoding sync.WaitGroup
	for g := range goroutines {
		encoding.Go(func() {
			for id := g * each; id < (g+1)*each; id++ {
				codes[id], _ = f.encode(int64(id))
			}
		})
	}
	encoding.Wait()
	rises := 0
	for id, text := range codes {
		if back, err := f.decode(text); err != nil || back != int64(id) {
			t.Fatalf("%d gives %q, and that %d (%v)", id, text, back, err)
		}
		if id > 0 && text > codes[id-1] {
			rises++
		}
	}
	if share := float64(rises) / float64(len(codes)); math.Abs(share-0.5) > 0.02 {
		t.Errorf("%.2f of the codes are above the one before, want about half", share)
	}
}

func FuzzOnlyAnIDsOwnCodeDecodesToIt(f *testing.F) {
	for _, seed := range []string{"", "a", "ba", "JBNm", "JBNmcab", "hWifIaXiv9k", "AzL8n0Y58m7", "99999999999", "\xff\x00ab", strings.Repeat("z", 20)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, form := range forms {
			id, err := form.decode(text)
			if errors.Is(err, code.ErrInvalid) {
				continue
			}
			if again, againErr := form.encode(id); cmp.Or(err, againErr) != nil || again != text {
				t.Errorf("%s: %q gives %d (%v), whose code is %q (%v)", form.name, text, id, err, again, againErr)
			}
		}
	})
}
