package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

var screenshots = flag.String("screenshots", "", "a directory to save the console's pages in")

// browser is one tab of headless Chromium.
type browser struct {
	t      *testing.T
	ctx    context.Context
	framed bool // whether it looks at the page's frame
}

// newBrowser fails the test if a page throws, breaks its content policy or asks another origin for anything,
// unless the complaint names one of the expected addresses.
func newBrowser(t *testing.T, origin string, expected ...string) browser {
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "install Chromium, and put it on PATH as chromium")
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute)}
	for _, name := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync", "hide-scrollbars"} {
		options = append(options, chromedp.Flag(name, true))
	}
	// In a process of its own, a sandboxed frame's complaints would not be heard here.
	options = append(options, chromedp.Flag("disable-features", "IsolateSandboxedIframes"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	var mu sync.Mutex
	var faults []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprint(e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, origin+"/") && !strings.HasPrefix(e.Request.URL, "data:") {
				faults = append(faults, "asked for "+e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, slices.DeleteFunc(faults, func(fault string) bool {
			return slices.ContainsFunc(expected, func(address string) bool { return strings.Contains(fault, address) })
		}))
	})
	return browser{t: t, ctx: ctx}
}

func (b browser) inFrame() browser {
	b.framed = true
	return b
}

// evaluate runs a script with the rights of the page's own, or the frame's.
func (b browser) evaluate(script string) (any, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	var world page.CreateIsolatedWorldResult
	if b.framed {
		tree, err := chromedp.Call(ctx, page.GetFrameTree, cdp.Empty{})
		if err != nil || len(tree.FrameTree.ChildFrames) == 0 {
			return nil, errors.Join(err, errors.New("the page has no frame"))
		}
		if world, err = chromedp.Call(ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: tree.FrameTree.ChildFrames[0].Frame.ID}); err != nil {
			return nil, err
		}
	}
	return chromedp.Run(ctx, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise, func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }))
}

func evaluate[T any](b browser, script string) T {
	b.t.Helper()
	value, err := b.evaluate(script)
	require.NoError(b.t, err, script)
	return value.(T)
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return value
}

func find(selector string) string {
	quoted, _ := json.Marshal(selector)
	return fmt.Sprintf("document.querySelector(%s)", quoted)
}

// click finds and presses in one step, since a live page replaces its buttons.
func (b browser) click(selector string) {
	b.t.Helper()
	b.await(selector, "")
	evaluate[bool](b, find(selector)+".click(), true")
}

func (b browser) fill(selector, text string) {
	b.t.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// await waits until an element's text matches a pattern.
func (b browser) await(selector, pattern string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(c *assert.CollectT) {
		text, err := b.evaluate(find(selector) + ".innerText")
		require.NoError(c, err, selector)
		assert.Regexp(c, pattern, text)
	}, patience, 250*time.Millisecond)
}

func (b browser) shoot(name string) {
	if *screenshots != "" {
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), run(b, chromedp.CaptureScreenshot()), 0o600))
	}
}
