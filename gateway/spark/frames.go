package spark

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A frame is a header, an Arrow message's metadata, and its body. The header has the letter A, at
// byte 4 the number of rows to use, and at byte 8 the length of the metadata.
const frameHeader = 16

func isFrame(message []byte) bool { return len(message) >= frameHeader && message[0] == 'A' }

// frames turns one execution's frames into batches that point into the frames' own bytes.
type frames struct {
	reader *ipc.Reader
	next   *ipc.Message
}

// decode returns no batch for the first frame, which is the Arrow schema.
func (f *frames) decode(frame []byte) (batch arrow.RecordBatch, err error) {
	// An engine is not trusted, and Arrow's metadata accessors panic on bad offsets.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("malformed frame: %v", p)
		}
	}()
	rows := int64(binary.LittleEndian.Uint32(frame[4:]))
	body := frameHeader + int(binary.LittleEndian.Uint32(frame[8:]))
	f.next = ipc.NewMessage(memory.NewBufferBytes(frame[frameHeader:body]), memory.NewBufferBytes(frame[body:]))
	if f.reader == nil {
		f.reader, err = ipc.NewReaderFromMessageReader(f)
		return nil, err
	}
	if !f.reader.Next() {
		return nil, errors.Join(io.ErrUnexpectedEOF, f.reader.Err())
	}
	return f.reader.RecordBatch().NewSlice(0, rows), nil
}

// Message, Retain and Release make frames an ipc.MessageReader over memory that Go collects.
func (f *frames) Message() (*ipc.Message, error) { return f.next, nil }
func (*frames) Retain()                          {}
func (*frames) Release()                         {}
