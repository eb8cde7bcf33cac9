package connect

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"io"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const (
	// pieceBytes is how much of an upload the gateway holds before the engine takes it.
	pieceBytes      = 4 << 20
	maxArtifacts    = 10_000
	maxArtifactName = 1 << 10
)

// Fields of AddArtifactsRequest, the messages in it, and AddArtifactsResponse.
const (
	uploadBatch     = 3
	uploadBegin     = 4
	uploadChunk     = 5
	batchArtifacts  = 1
	artifactName    = 1
	artifactChunk   = 2
	beginTotalBytes = 2
	beginChunks     = 3
	beginFirstChunk = 4
	chunkData       = 1
	chunkCRC        = 2
	addedArtifacts  = 1
	summaryName     = 1
	summaryIntact   = 2
)

// upload is one AddArtifacts call. Its artifacts are staged in the engine piece by piece, and added
// together once all have come whole.
type upload struct {
	*call
	id       string
	count    int
	response message

	// Of the artifact under way.
	name                  string
	begun                 bool // in the engine
	piece                 []byte
	chunksLeft, bytesLeft int64
}

func (c *call) addArtifacts() error {
	if _, err := c.open(nil); err != nil {
		return err
	}
	u := &upload{call: c, id: rand.Text()}
	err := u.receiveAll()
	if err == nil {
		_, err = c.perform(session.Statement{Call: "AddArtifacts", Args: u.args()})
	}
	if err != nil {
		u.discard()
		return err
	}
	return c.reply(u.response)
}

func (u *upload) args() map[string]string { return map[string]string{"upload": u.id} }

func (u *upload) receiveAll() error {
	for request := u.request; ; {
		err := u.take(request)
		if err != nil {
			return err
		}
		if request, err = u.receive(); errors.Is(err, io.EOF) {
			return u.checkWhole()
		} else if err != nil {
			return err
		}
	}
}

func (u *upload) take(request message) error {
	if chunk := request.get(uploadChunk); chunk != nil {
		return u.add(chunk)
	}
	if begin := request.get(uploadBegin); begin != nil {
		return u.begin(begin.text(artifactName), begin.number(beginChunks), begin.number(beginTotalBytes), begin.get(beginFirstChunk))
	}
	for artifact := range request.get(uploadBatch).each(batchArtifacts) {
		chunk := artifact.get(artifactChunk)
		if err := u.begin(artifact.text(artifactName), 1, int64(len(chunk.get(chunkData))), chunk); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) begin(name string, chunks, bytes int64, first message) error {
	if err := u.checkWhole(); err != nil {
		return err
	}
	if u.count++; u.count > maxArtifacts || name == "" || len(name) > maxArtifactName {
		return malformed("a call may add %d artifacts, each with a name of 1 to %d bytes", maxArtifacts, maxArtifactName)
	}
	u.name, u.begun, u.chunksLeft, u.bytesLeft = name, false, chunks, bytes
	u.response = u.response.with(addedArtifacts, message{}.withText(summaryName, name).withNumber(summaryIntact, 1))
	return u.add(first)
}

// add fails the whole call for a damaged chunk, since PySpark does not read the response's verdicts.
func (u *upload) add(chunk message) error {
	data := chunk.get(chunkData)
	u.chunksLeft, u.bytesLeft = u.chunksLeft-1, u.bytesLeft-int64(len(data))
	switch {
	case u.chunksLeft < 0 || u.bytesLeft < 0:
		return malformed("more of the artifact %q came than was announced", u.name)
	case int64(crc32.ChecksumIEEE(data)) != chunk.number(chunkCRC):
		return malformed("a chunk of the artifact %q does not match its checksum: add it again", u.name)
	}
	if u.piece = append(u.piece, data...); u.chunksLeft > 0 && len(u.piece) < pieceBytes {
		return nil
	}
	args := u.args()
	if !u.begun {
		args["name"] = u.name
	}
	_, err := u.perform(session.Statement{Call: "Stage", Args: args, Request: u.piece, Aside: true})
	u.piece, u.begun = nil, true
	return err
}

func (u *upload) checkWhole() error {
	if u.chunksLeft > 0 || u.bytesLeft > 0 {
		return malformed("the artifact %q ended %d bytes early", u.name, u.bytesLeft)
	}
	return nil
}

// discard frees what was staged. If the client has gone, that is left until its session ends.
func (u *upload) discard() {
	if u.count > 0 && context.Cause(u.ctx) == nil {
		_, _ = u.perform(session.Statement{Call: "Discard", Args: u.args(), Aside: true})
	}
}
