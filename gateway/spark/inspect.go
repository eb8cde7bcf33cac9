package spark

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc"
)

// maxPageMessage bounds what an engine can make the gateway hold for one page or piece of log.
const maxPageMessage = 32 << 20

// Inspector is what operators may see of an engine. Neither call counts as use.
type Inspector interface {
	// Page gets a path and query from Spark's UI. The answer's body is in memory, and its links
	// and Location are relative, so it works under any prefix. Nothing in it can be trusted.
	Page(ctx context.Context, target *url.URL) (*http.Response, error)
	// Log returns the driver's log from a position on, as far as the engine still has it.
	Log(ctx context.Context, from int64) (LogPiece, error)
}

// LogPiece is whole lines of a driver's log, without its launch's secrets.
type LogPiece struct {
	Text string `json:"text"`
	From int64  `json:"from"` // past the position that was asked for, if lines were dropped
	End  int64  `json:"end"`
}

func (c *client) Log(ctx context.Context, from int64) (piece LogPiece, err error) {
	err = c.call(ctx, "Log", map[string]int64{"from": from}, &piece, grpc.MaxCallRecvMsgSize(maxPageMessage))
	return piece, err
}

func (c *client) Page(ctx context.Context, target *url.URL) (*http.Response, error) {
	var request bytes.Buffer
	if err := (&http.Request{URL: target, Host: "engine", Close: true}).Write(&request); err != nil {
		return nil, err
	}
	var reply struct {
		Response []byte `json:"response"`
		Root     string `json:"root"` // what Spark was told to start its links with
	}
	if err := c.call(ctx, "Page", map[string][]byte{"request": request.Bytes()}, &reply, grpc.MaxCallRecvMsgSize(maxPageMessage)); err != nil {
		return nil, err
	}
	return relocate(reply.Response, reply.Root, target)
}

// relocate reads an HTTP response, and makes its links relative to the page that was asked for.
func relocate(raw []byte, root string, page *url.URL) (*http.Response, error) {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(raw)), nil)
	if err != nil {
		return nil, fmt.Errorf("the engine's answer is not HTTP: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("the engine's answer is cut short: %w", err)
	}
	up := "." + strings.Repeat("/..", max(0, strings.Count(page.EscapedPath(), "/")-1))
	if len(root) >= len(up) { // else a hostile engine could make the page grow without bound
		body = bytes.ReplaceAll(body, []byte(root), []byte(up))
	}
	to, err := response.Location()
	response.Header.Del("Location")
	if err == nil {
		response.Header.Set("Location", up+"/"+strings.TrimLeft(to.RequestURI(), "/"))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
