package code

import (
	"cmp"
	"crypto/aes"
	"fmt"
	"math"
)

const (
	// minLength is the first with a million codes. FF1 is weak on fewer.
	minLength = 4
	// maxLength is the last whose halves fit 63 bits.
	maxLength = 20
)

// Scrambler gives IDs codes of one length over a-z A-Z 0-9. It is a keyed
// permutation, FF1 of NIST SP 800-38G on AES, so no two IDs share a code, and
// without the key one code tells nothing of the next. It is safe for concurrent use.
//
// A code is not a secret or a signature. Up to 10 characters, every string of the
// right length decodes to some ID, and a guess finds an issued one as often as
// issued IDs fill the codes. It does not run in constant time.
type Scrambler struct {
	cipher *ff1
	length int
}

// NewScrambler returns a Scrambler for codes of length characters, from 4 to 20.
// FullLength and above hold every ID.
//
// The key is 16, 24 or 32 random bytes. The tweak, which may be empty and need not
// be secret, gives each use of a key unrelated codes: pass the sequence's name.
// None of the three can change once codes are out, since old codes would then
// decode to other IDs, or to none.
func NewScrambler(key []byte, length int, tweak string) (*Scrambler, error) {
	if length < minLength || length > maxLength {
		return nil, fmt.Errorf("a scrambled code has %d to %d characters, not %d", minLength, maxLength, length)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("a scrambler's key has 16, 24 or 32 bytes: %w", err)
	}
	return &Scrambler{newFF1(block, radix, length, []byte(tweak)), length}, nil
}

// Max is the highest ID that has a code. Make it the sequence's maximum.
func (s *Scrambler) Max() int64 {
	if s.length >= FullLength {
		return math.MaxInt64
	}
	return int64(s.cipher.moduli[0]*s.cipher.moduli[1] - 1)
}

// Encode returns the code of id, which must be from 0 to Max.
func (s *Scrambler) Encode(id int64) (string, error) {
	if err := checkID(id, s.Max()); err != nil {
		return "", err
	}
	left, right := s.cipher.encrypt(uint64(id)/s.cipher.moduli[1], uint64(id)%s.cipher.moduli[1])
	var digits [maxLength]byte
	lettersFirst.write(digits[:s.length/2], left)
	lettersFirst.write(digits[s.length/2:s.length], right)
	return string(digits[:s.length]), nil
}

// Decode is the inverse of Encode. Success does not show that the ID was issued.
func (s *Scrambler) Decode(code string) (int64, error) {
	if err := checkLength(code, s.length); err != nil {
		return 0, err
	}
	left, leftErr := lettersFirst.read([]byte(code[:s.length/2]))
	right, rightErr := lettersFirst.read([]byte(code[s.length/2:]))
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return 0, err
	}
	left, right = s.cipher.decrypt(left, right)
	id, err := shiftIn(left, s.cipher.moduli[1], right)
	return int64(id), err
}
