package code_test

import (
	"encoding/hex"
	"fmt"
	"log"

	"github.com/allot-ids/allot/client/code"
)

func ExampleEncode() {
	fmt.Println(code.Encode(32564233))
	fmt.Println(code.Decode("JBNmc"))
	fmt.Println(code.Decode("JBNmca"))
	// Output:
	// JBNmc <nil>
	// 32564233 <nil>
	// 0 invalid code: only the code of 0 ends in 'a'
}

func ExampleEncodeSortable() {
	fmt.Println(code.EncodeSortable(61))
	fmt.Println(code.EncodeSortable(32564233))
	// Output:
	// 0000000000z <nil>
	// 0000002CdRZ <nil>
}

func ExampleScrambler() {
	// Make your own with "openssl rand -hex 16", and keep it out of the source.
	key, err := hex.DecodeString("000102030405060708090a0b0c0d0e0f")
	if err != nil {
		log.Fatal(err)
	}
	links, err := code.NewScrambler(key, 7, "links")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(links.Encode(1))
	fmt.Println(links.Encode(2))
	fmt.Println(links.Decode("PRY6UiX"))
	fmt.Println(links.Max())
	// Output:
	// uyflzXs <nil>
	// PRY6UiX <nil>
	// 2 <nil>
	// 3521614606207
}
