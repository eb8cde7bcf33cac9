package connect

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protobuf message. The front end reads a few fields of each request's
// envelope and passes the rest on, so it has field numbers in place of generated types.
type message []byte

// valid reports whether the message's own fields are well-formed. Readers stop at one that is not.
func (m message) valid() bool {
	for len(m) > 0 {
		_, _, n := protowire.ConsumeField(m)
		if n < 0 {
			return false
		}
		m = m[n:]
	}
	return true
}

func (m message) values(field protowire.Number, kind protowire.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := m; len(rest) > 0; {
			number, found, n := protowire.ConsumeField(rest)
			if n < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			if number == field && found == kind && !yield(rest[tag:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// each yields the messages, strings or bytes of a repeated field.
func (m message) each(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for value := range m.values(field, protowire.BytesType) {
			if content, _ := protowire.ConsumeBytes(value); !yield(content) {
				return
			}
		}
	}
}

// get returns a field's last value, which is nil only if it has none.
func (m message) get(field protowire.Number) (last message) {
	for value := range m.each(field) {
		last = value
	}
	return last
}

func (m message) text(field protowire.Number) string { return string(m.get(field)) }

func (m message) number(field protowire.Number) (last int64) {
	for value := range m.values(field, protowire.VarintType) {
		n, _ := protowire.ConsumeVarint(value)
		last = int64(n) //nolint:gosec // how protobuf encodes an int64
	}
	return last
}

// with appends a field. For a reader, it replaces an earlier string or number.
func (m message) with(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withText(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withNumber(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value)) //nolint:gosec // as in number
}
