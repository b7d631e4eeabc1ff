package code

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// The nine FF1 samples that NIST publishes with SP 800-38G.
func TestFF1MatchesNISTsSamples(t *testing.T) {
	key, _ := hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")
	inputs := []struct {
		base         int
		tweak, plain string
	}{{10, "", "0123456789"}, {10, "9876543210", "0123456789"}, {36, "7777pqrs777", "0123456789abcdefghi"}}
	for keyBytes, outputs := range map[int][]string{
		16: {"2433477484", "6124200773", "a9tv40mll9kdu509eum"},
		24: {"2830668132", "2496655549", "xbj3kv35jrawxv32ysr"},
		32: {"6657667009", "1001623463", "xs8a0azh2avyalyzuwd"},
	} {
		block, _ := aes.NewCipher(key[:keyBytes])
		for i, in := range inputs {
			f := newFF1(block, uint64(in.base), len(in.plain), []byte(in.tweak))
			plain, want := halves(t, in.plain, in.base), halves(t, outputs[i], in.base)
			if left, right := f.encrypt(plain[0], plain[1]); [2]uint64{left, right} != want {
				t.Errorf("%s: encrypted to %d and %d, want %d", outputs[i], left, right, want)
			}
			if left, right := f.decrypt(want[0], want[1]); [2]uint64{left, right} != plain {
				t.Errorf("%s: decrypted to %d and %d, want %d", outputs[i], left, right, plain)
			}
		}
	}
}

func halves(t *testing.T, digits string, base int) (numbers [2]uint64) {
	for i, half := range []string{digits[:len(digits)/2], digits[len(digits)/2:]} {
		var err error
		if numbers[i], err = strconv.ParseUint(half, base, 64); err != nil {
			t.Fatal(err)
		}
	}
	return numbers
}

// The samples have no base 62, and no tweak longer than a block.
func TestScramblerMatchesTheStandardReadLiterally(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "key")
		tweak := rapid.SliceOfN(rapid.Byte(), 0, 50).Draw(t, "tweak")
		length := rapid.IntRange(minLength, maxLength).Draw(t, "length")
		s, _ := NewScrambler(key, length, string(tweak))
		id := rapid.Int64Range(0, s.Max()).Draw(t, "id")
		got, err := s.Encode(id)
		if want := literalFF1(key, tweak, length, id); err != nil || got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

// literalFF1 is the standard's algorithm 7 in base 62, under its names.
func literalFF1(key, tweak []byte, n int, id int64) string {
	block, _ := aes.NewCipher(key)
	pow := func(m int) *big.Int { return new(big.Int).Exp(big.NewInt(62), big.NewInt(int64(m)), nil) }
	u, v := n/2, n-n/2
	numA, numB := new(big.Int).DivMod(big.NewInt(id), pow(v), new(big.Int))
	b := int(math.Ceil(math.Ceil(float64(v)*math.Log2(62)) / 8))
	d := 4*int(math.Ceil(float64(b)/4)) + 4
	p := []byte{1, 2, 1, 0, 0, 62, 10, byte(u), 0, 0, 0, byte(n), 0, 0, 0, byte(len(tweak))}
	for i := range 10 {
		pq := slices.Concat(p, tweak, make([]byte, (160-len(tweak)-b-1)%16), []byte{byte(i)}, numB.FillBytes(make([]byte, b)))
		cipher.NewCBCEncrypter(block, make([]byte, 16)).CryptBlocks(pq, pq)
		c := new(big.Int).SetBytes(pq[len(pq)-16:][:d])
		numA, numB = numB, c.Mod(c.Add(c, numA), pow([]int{u, v}[i%2]))
	}
	number, digits := numA.Add(numA.Mul(numA, pow(v)), numB), make([]byte, n)
	for i := range digits {
		digit := new(big.Int).Div(number, pow(n-1-i))
		digits[i] = lettersFirst[digit.Mod(digit, pow(1)).Int64()]
	}
	return string(digits)
}
