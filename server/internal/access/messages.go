package access

import (
	"github.com/allot-ids/allot/fsm"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// FromToken returns the message for a token, which leaves out its hash.
func FromToken(t fsm.Token) *pb.Token {
	return &pb.Token{Name: t.Name, Sequences: t.Sequences, Admin: t.Admin, Rate: t.Rate, Burst: t.Burst}
}

// ToToken returns the token in a message.
func ToToken(t *pb.Token, hash string) fsm.Token {
	return fsm.Token{Name: t.GetName(), Hash: hash, Sequences: t.GetSequences(), Admin: t.GetAdmin(), Rate: t.GetRate(), Burst: t.GetBurst()}
}
