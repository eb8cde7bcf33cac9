package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sampleMessage is a call with a value of each shape, as the Thrift library writes it.
func sampleMessage(tb testing.TB) []byte {
	tb.Helper()
	ctx, buffer := tb.Context(), thrift.NewTMemoryBuffer()
	p := thrift.NewTBinaryProtocolConf(buffer, nil)
	field := func(kind thrift.TType) error { return p.WriteFieldBegin(ctx, "", kind, 1) }
	require.NoError(tb, errors.Join(
		p.WriteMessageBegin(ctx, "OpenSession", thrift.CALL, 7),
		field(thrift.STRUCT),
		field(thrift.BOOL), p.WriteBool(ctx, true),
		field(thrift.I16), p.WriteI16(ctx, 1),
		field(thrift.DOUBLE), p.WriteDouble(ctx, 1),
		field(thrift.MAP), p.WriteMapBegin(ctx, thrift.STRING, thrift.I64, 1), p.WriteString(ctx, "key"), p.WriteI64(ctx, 1),
		field(thrift.LIST), p.WriteListBegin(ctx, thrift.I32, 2), p.WriteI32(ctx, 1), p.WriteI32(ctx, 2),
		p.WriteFieldStop(ctx), p.WriteFieldStop(ctx),
	))
	return buffer.Bytes()
}

func walk(input []byte, limit int) ([]byte, error) {
	return readMessage(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(input))), nil, limit)
}

func TestReadMessageFindsTheEnd(t *testing.T) {
	message := sampleMessage(t)
	got, err := walk(bytes.Repeat(message, 2), len(message))
	require.NoError(t, err)
	assert.Equal(t, message, got)

	_, err = walk(message, len(message)-1)
	require.ErrorContains(t, err, "max_message_size")
	for cut := range message {
		_, err = walk(message[:cut], 1<<10)
		require.ErrorContains(t, err, "cut short", "at %d", cut)
	}
}

func TestReadMessageRefusesWhatWouldCostTooMuch(t *testing.T) {
	const begin = "\x80\x01\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	for want, body := range map[string][]byte{
		"nested more than 32 deep": bytes.Repeat([]byte{thrift.STRUCT, 0, 1}, 100),
		"max_message_size":         {thrift.LIST, 0, 1, thrift.STRUCT, 0xff, 0xff, 0xff, 0xff},
		"no Thrift type":           {thrift.LIST, 0, 1, thrift.VOID, 0, 0, 0, 1},
	} {
		_, err := walk(append([]byte(begin), body...), 1<<20)
		assert.ErrorContains(t, err, want)
	}
}

func TestClaimedLengthCostsNoMemory(t *testing.T) {
	b, err := appendRead(bytes.NewReader(make([]byte, 10)), nil, 1<<30)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, cap(b), 1<<20)
}

func FuzzReadMessage(f *testing.F) {
	f.Add(sampleMessage(f))
	f.Fuzz(func(t *testing.T, input []byte) {
		message, err := walk(input, 1<<10)
		require.True(t, bytes.HasPrefix(input, message))
		if err != nil {
			return
		}
		rest := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(message)}
		p := thrift.NewTBinaryProtocolConf(rest, nil)
		if _, _, _, err := p.ReadMessageBegin(t.Context()); err == nil && p.Skip(t.Context(), thrift.STRUCT) == nil {
			require.Zero(t, rest.Len(), "the Thrift library ends the message elsewhere")
		}
	})
}
