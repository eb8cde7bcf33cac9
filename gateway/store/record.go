package store

import (
	"encoding/json"
	"fmt"
)

// Format is the version of the records that this build writes, and the newest that it reads.
const Format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Encode makes a stored value of a record: its JSON, marked with the format.
func Encode(record any) ([]byte, error) {
	return json.Marshal(envelope[any]{Format: Format, Data: record})
}

// Decode reads a value that Encode made. It refuses a newer format, since guessing at one could
// drop a rule that a newer gateway stored.
func Decode[T any](e Entry) (T, error) {
	var (
		record T
		stored envelope[json.RawMessage]
	)
	err := json.Unmarshal(e.Value, &stored)
	switch {
	case err != nil:
	case stored.Format > Format:
		return record, fmt.Errorf("stored record %q is in format %d, and this version of Kitsune reads up to format %d: run the newer version that wrote it",
			e.Key, stored.Format, Format)
	case stored.Format < 1:
		err = fmt.Errorf("it has format %d", stored.Format)
	default:
		err = json.Unmarshal(stored.Data, &record)
	}
	if err != nil {
		return record, fmt.Errorf("stored record %q is damaged; restore the store from a backup: %w", e.Key, err)
	}
	return record, nil
}
