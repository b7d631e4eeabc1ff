package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON is a Connect codec, under the name that is its value. Unlike the stock one
// it refuses unknown fields, so a misspelt "count" is no silent default, and it
// writes zeros, so a range that starts at 0 still has a "first".
type JSON string

// Name implements connect.Codec.
func (j JSON) Name() string { return string(j) }

// Marshal implements connect.Codec.
func (JSON) Marshal(value any) ([]byte, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is no protobuf message", value)
	}
	spaced, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	// protojson varies its spacing from build to build.
	var compact bytes.Buffer
	err = json.Compact(&compact, spaced)
	return compact.Bytes(), err
}

// Unmarshal implements connect.Codec.
func (JSON) Unmarshal(data []byte, value any) error {
	message, ok := value.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is no protobuf message", value)
	}
	if err := protojson.Unmarshal(data, message); err != nil {
		return fmt.Errorf("bad JSON: %w", err)
	}
	return nil
}
