package tcli

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

// MaxContainer is the most entries that a list, set or map in a request may hold.
const MaxContainer = 10_000

// A call's only argument is field 1 of its message, and a reply's result is field 0.
const (
	argumentField = 1
	resultField   = 0
)

// Header identifies a message. A reply repeats the header of its call.
type Header struct {
	Method   string
	Sequence int32
}

// Codec reads and writes whole messages in Thrift's binary protocol. It is not safe for concurrent use.
type Codec struct {
	buf      bytes.Buffer
	protocol thrift.TProtocol
}

// NewCodec returns a codec that refuses containers past MaxContainer.
func NewCodec() *Codec {
	c := &Codec{}
	c.protocol = thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: &c.buf}, &thrift.TConfiguration{MaxContainerSize: MaxContainer})
	return c
}

// ReadCall starts on a message and returns its header. ReadArgument reads the rest.
func (c *Codec) ReadCall(ctx context.Context, message []byte) (Header, error) {
	c.buf = *bytes.NewBuffer(message)
	name, kind, sequence, err := c.protocol.ReadMessageBegin(ctx)
	if err != nil {
		return Header{}, fmt.Errorf("not a message in Thrift's binary protocol: %w", err)
	}
	if kind != thrift.CALL {
		return Header{name, sequence}, fmt.Errorf("message type %d is not a call", kind)
	}
	return Header{name, sequence}, nil
}

// ReadArgument reads the request of the call that ReadCall started on.
func (c *Codec) ReadArgument(ctx context.Context, request thrift.TStruct) error {
	if err := readOnlyField(ctx, c.protocol, argumentField, request); err != nil {
		return err
	}
	if n := c.buf.Len(); n > 0 {
		return fmt.Errorf("%d bytes follow the end of the message", n)
	}
	return nil
}

// AppendCall appends a call to dst.
func (c *Codec) AppendCall(dst []byte, h Header, request thrift.TStruct) []byte {
	dst = AppendField(appendHeader(dst, h, thrift.CALL), thrift.STRUCT, argumentField)
	return append(c.appendStruct(dst, request), thrift.STOP)
}

// AppendReply appends a reply to dst.
func (c *Codec) AppendReply(dst []byte, h Header, response thrift.TStruct) []byte {
	dst = AppendField(appendHeader(dst, h, thrift.REPLY), thrift.STRUCT, resultField)
	return append(c.appendStruct(dst, response), thrift.STOP)
}

// StartRows appends a successful FetchResults reply up to its RowSet. The caller appends that, and
// then EndRows.
func (c *Codec) StartRows(dst []byte, h Header, more bool) []byte {
	const resultsField = 3
	dst = c.AppendReply(dst, h, &FetchResp{Status: &Status{}, HasMoreRows: &more})
	return AppendField(dst[:len(dst)-len(EndRows)], thrift.STRUCT, resultsField)
}

// EndRows holds the stop bytes of a response and of its message.
const EndRows = "\x00\x00"

// AppendException appends the answer to a call that reached no method, or whose response has no
// status. kind is one of Thrift's application exception types.
func (c *Codec) AppendException(dst []byte, h Header, kind int32, message string) []byte {
	return c.appendStruct(appendHeader(dst, h, thrift.EXCEPTION), thrift.NewTApplicationException(kind, message))
}

func (c *Codec) appendStruct(dst []byte, s thrift.TStruct) []byte {
	c.buf = *bytes.NewBuffer(dst)
	_ = s.Write(context.Background(), c.protocol) // memory takes every write
	dst, c.buf = c.buf.Bytes(), bytes.Buffer{}
	return dst
}

func appendHeader(dst []byte, h Header, kind thrift.TMessageType) []byte {
	dst = binary.BigEndian.AppendUint32(dst, thrift.VERSION_1|uint32(kind))
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(h.Method)))
	return binary.BigEndian.AppendUint32(append(dst, h.Method...), uint32(h.Sequence))
}

// AppendField appends the header of a structure's field.
func AppendField(dst []byte, kind thrift.TType, id int16) []byte {
	return append(dst, byte(kind), byte(id>>8), byte(id))
}

// ReadReply reads the answer to the call h into response. A Thrift exception comes back as a
// thrift.TApplicationException.
func ReadReply(ctx context.Context, p thrift.TProtocol, h Header, response thrift.TStruct) error {
	name, kind, sequence, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return err
	}
	if kind == thrift.EXCEPTION {
		exception := thrift.NewTApplicationException(thrift.UNKNOWN_APPLICATION_EXCEPTION, "")
		if err := exception.Read(ctx, p); err != nil {
			return err
		}
		return exception
	}
	if got := (Header{name, sequence}); kind != thrift.REPLY || got != h {
		return fmt.Errorf("got message %v of type %d in answer to %v", got, kind, h)
	}
	return readOnlyField(ctx, p, resultField, response)
}

func readOnlyField(ctx context.Context, p thrift.TProtocol, want int16, into thrift.TStruct) error {
	found := false
	err := ReadFields(ctx, p, func(id int16, kind thrift.TType) error {
		if id != want || kind != thrift.STRUCT {
			return p.Skip(ctx, kind)
		}
		found = true
		return into.Read(ctx, p)
	})
	if err == nil && !found {
		return errors.New("the message has no body")
	}
	return err
}

// ReadFields calls read for each field of a structure. read must consume the field's value.
func ReadFields(ctx context.Context, p thrift.TProtocol, read func(id int16, kind thrift.TType) error) error {
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return err
		}
		if err := read(id, kind); err != nil {
			return err
		}
	}
}
