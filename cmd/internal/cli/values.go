package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// value is a flag that refuses bad input while the command line is parsed.
type value[T comparable] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

func (v value[T]) Type() string { return v.kind }

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(strings.TrimSpace(text))
	if err == nil {
		*v.target = parsed
	}
	return err
}

// String is empty for the zero value, so that help shows no default for it.
func (v value[T]) String() string {
	var zero T
	if *v.target == zero {
		return ""
	}
	return fmt.Sprint(*v.target)
}

// Value is a flag that parse reads into target, whose present value is the
// default. Help calls its argument kind.
func Value[T comparable](target *T, kind string, parse func(string) (T, error)) pflag.Value {
	return value[T]{target, kind, parse}
}

// ParseNumber reads a decimal number from lowest to highest. pflag's own would
// read a zero-padded ID as octal.
func ParseNumber(text string, lowest, highest int64) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < lowest || number > highest {
		return 0, fmt.Errorf("must be a whole number from %d to %d", lowest, highest)
	}
	return number, nil
}

// Number is a flag for a number from lowest to highest.
func Number[T int | int64 | uint64](target *T, lowest, highest int64) pflag.Value {
	return Value(target, "N", func(text string) (T, error) {
		number, err := ParseNumber(text, lowest, highest)
		return T(number), err
	})
}

// Duration is a flag for a duration above zero.
func Duration(target *time.Duration) pflag.Value {
	return Value(target, "duration", func(text string) (time.Duration, error) {
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return 0, errors.New("must be a duration above zero, such as 500ms or 10s")
		}
		return duration, nil
	})
}

// Choice is a flag for one of a few words.
func Choice(target *string, choices ...string) pflag.Value {
	return Value(target, "string", func(text string) (string, error) {
		if text = strings.ToLower(text); slices.Contains(choices, text) {
			return text, nil
		}
		return "", fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
	})
}
