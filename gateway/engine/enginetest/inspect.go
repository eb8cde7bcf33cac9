package enginetest

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// Print adds to the driver's log.
func (e *Engine) Print(lines string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log += lines
}

// Log implements spark.Inspector.
func (e *Engine) Log(ctx context.Context, from int64) (piece spark.LogPiece, err error) {
	err = e.call(ctx, func() { piece = spark.LogPiece{Text: e.log[from:], From: from, End: int64(len(e.log))} })
	return piece, err
}

// Page implements spark.Inspector. Every page holds its own address.
func (e *Engine) Page(ctx context.Context, target *url.URL) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(target.String()))}, e.call(ctx, func() {})
}
