// Package code turns IDs into short strings, and back. There are three forms:
//
//   - [Encode] gives the shortest, which grows from one character.
//   - [EncodeSortable] gives 11 characters, which sort as the IDs do.
//   - A [Scrambler] gives a fixed length, and hides the IDs' order and number.
//
// In each form an ID has exactly one code, and decoding refuses any other spelling.
// A code does not say which form it is in.
package code

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// FullLength is the number of characters that hold any ID.
const FullLength = 11

const radix = 62

// Tell these apart with errors.Is.
var (
	// ErrRange says that an ID is negative, or too large for a Scrambler's length.
	ErrRange = errors.New("the ID has no code")
	// ErrInvalid says that a string is not the code of any ID.
	ErrInvalid = errors.New("invalid code")
)

var errOverflow = fmt.Errorf("%w: it stands for a number above the highest ID", ErrInvalid)

// alphabet has the digits, from zero up.
type alphabet string

const (
	lettersFirst alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	byteOrder    alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// Encode returns the shortest code of id: base 62 over a-z A-Z 0-9, with the least
// significant digit first. It fails only for a negative id.
func Encode(id int64) (string, error) {
	if err := checkID(id, math.MaxInt64); err != nil {
		return "", err
	}
	digits := make([]byte, 0, FullLength)
	for {
		digits = append(digits, lettersFirst[id%radix])
		if id /= radix; id == 0 {
			return string(digits), nil
		}
	}
}

// Decode is the inverse of Encode.
func Decode(code string) (int64, error) {
	switch {
	case code == "" || len(code) > FullLength:
		return 0, fmt.Errorf("%w: it has %d bytes, not 1 to %d", ErrInvalid, len(code), FullLength)
	case len(code) > 1 && code[len(code)-1] == lettersFirst[0]:
		return 0, fmt.Errorf("%w: only the code of 0 ends in %q", ErrInvalid, lettersFirst[0])
	}
	digits := []byte(code)
	slices.Reverse(digits)
	id, err := lettersFirst.read(digits)
	return int64(id), err
}

// EncodeSortable returns FullLength characters that sort as the IDs do when they
// are compared byte by byte: base 62 over 0-9 A-Z a-z, with the most significant
// digit first. It fails only for a negative id.
func EncodeSortable(id int64) (string, error) {
	if err := checkID(id, math.MaxInt64); err != nil {
		return "", err
	}
	var digits [FullLength]byte
	byteOrder.write(digits[:], uint64(id))
	return string(digits[:]), nil
}

// DecodeSortable is the inverse of EncodeSortable.
func DecodeSortable(code string) (int64, error) {
	if err := checkLength(code, FullLength); err != nil {
		return 0, err
	}
	id, err := byteOrder.read([]byte(code))
	return int64(id), err
}

func checkID(id, highest int64) error {
	if id < 0 || id > highest {
		return fmt.Errorf("%w: %d is outside 0 to %d", ErrRange, id, highest)
	}
	return nil
}

func checkLength(code string, length int) error {
	if len(code) != length {
		return fmt.Errorf("%w: it has %d bytes, not %d", ErrInvalid, len(code), length)
	}
	return nil
}

// write fills digits with number, the most significant first.
func (a alphabet) write(digits []byte, number uint64) {
	for i := range slices.Backward(digits) {
		digits[i] = a[number%radix]
		number /= radix
	}
}

// read is the inverse of write, for a number that fits an int64.
func (a alphabet) read(digits []byte) (number uint64, err error) {
	for _, digit := range digits {
		value := strings.IndexByte(string(a), digit)
		if value < 0 {
			return 0, fmt.Errorf("%w: %q is none of a-z A-Z 0-9", ErrInvalid, []byte{digit})
		}
		if number, err = shiftIn(number, radix, uint64(value)); err != nil {
			return 0, err
		}
	}
	return number, nil
}

// shiftIn returns high*base + low, if that fits an int64. low must fit one itself.
func shiftIn(high, base, low uint64) (uint64, error) {
	carry, product := bits.Mul64(high, base)
	if carry != 0 || product > math.MaxInt64-low {
		return 0, errOverflow
	}
	return product + low, nil
}
