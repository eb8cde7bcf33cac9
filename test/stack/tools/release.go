package tools

// The tools that make a release, and check the workflows that do.
var (
	GoReleaser = Tool{
		Name: "goreleaser", Want: "GoReleaser 2.11 or later",
		Find:    OnPath(`GitVersion:\s+v?2\.(1[1-9]|[2-9]\d)\.`, "goreleaser", "--version"),
		Sources: []Source{Conda("goreleaser=2.11.2"), Go("github.com/goreleaser/goreleaser/v2@v2.11.2")},
	}
	Actionlint = Tool{
		Name: "actionlint", Want: "actionlint 1.7.12",
		Find:    OnPath(`^v?1\.7\.12\b`, "actionlint", "-version"),
		Sources: []Source{Conda("actionlint=1.7.12"), Go("github.com/rhysd/actionlint/cmd/actionlint@v1.7.12")},
	}
)
