package code

import (
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

const (
	rounds    = 10
	blockSize = 16
)

// ff1 is the format-preserving cipher FF1 of NIST SP 800-38G, for one length and
// tweak. It takes a string of digits as the numbers that its two halves spell, and
// each must stay below 2^63. A round then needs a single block of AES.
type ff1 struct {
	block cipher.Block
	// moduli are the counts of values of the left half and of the right.
	moduli [2]uint64
	// halfBytes and outputBytes are the standard's b and d.
	halfBytes, outputBytes int
	// chained is the CBC-MAC of P and Q just before its last encryption, with
	// zeros for the round and the half, which are all that varies.
	chained [blockSize]byte
}

func newFF1(block cipher.Block, base uint64, length int, tweak []byte) *ff1 {
	left := length / 2
	f := &ff1{block: block, moduli: [2]uint64{power(base, left), power(base, length-left)}}
	f.halfBytes = (bits.Len64(f.moduli[1]-1) + 7) / 8
	f.outputBytes = (f.halfBytes+3)/4*4 + 4

	message := []byte{1, 2, 1, byte(base >> 16), byte(base >> 8), byte(base), rounds, byte(left)}
	message = binary.BigEndian.AppendUint32(message, uint32(length))
	message = binary.BigEndian.AppendUint32(message, uint32(len(tweak)))
	message = append(message, tweak...)
	message = append(message, make([]byte, 1+f.halfBytes)...)
	message = append(message, make([]byte, -len(message)&(blockSize-1))...)

	copy(f.chained[:], message)
	for rest := message[blockSize:]; len(rest) > 0; rest = rest[blockSize:] {
		block.Encrypt(f.chained[:], f.chained[:])
		subtle.XORBytes(f.chained[:], f.chained[:], rest)
	}
	return f
}

func (f *ff1) encrypt(left, right uint64) (uint64, uint64) {
	var scratch [blockSize]byte
	for round := range rounds {
		modulus := f.moduli[round%2]
		left, right = right, (left+f.offset(&scratch, round, right))%modulus
	}
	return left, right
}

func (f *ff1) decrypt(left, right uint64) (uint64, uint64) {
	var scratch [blockSize]byte
	for round := rounds - 1; round >= 0; round-- {
		modulus := f.moduli[round%2]
		left, right = (right+modulus-f.offset(&scratch, round, left))%modulus, left
	}
	return left, right
}

// offset is the standard's y, reduced by the round's modulus. The rounds share a
// scratch block because it escapes to the heap.
func (f *ff1) offset(scratch *[blockSize]byte, round int, half uint64) uint64 {
	clear(scratch[:])
	binary.BigEndian.PutUint64(scratch[blockSize-8:], half)
	scratch[blockSize-1-f.halfBytes] = byte(round)
	subtle.XORBytes(scratch[:], scratch[:], f.chained[:])
	f.block.Encrypt(scratch[:], scratch[:])

	high := binary.BigEndian.Uint64(scratch[:]) >> (8 * (blockSize - f.outputBytes))
	return bits.Rem64(high, binary.BigEndian.Uint64(scratch[f.outputBytes-8:]), f.moduli[round%2])
}

func power(base uint64, exponent int) uint64 {
	result := uint64(1)
	for range exponent {
		result *= base
	}
	return result
}
