package submit

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	tailBytes = 256 << 10
	maxCause  = 2000
	lastLines = 5
)

var (
	uncaught = regexp.MustCompile(`^(?:Exception in thread "main" |.*User class threw exception: )(.*)`)
	// These are the last words of the agent, the JVM and spark-submit.
	verdict = regexp.MustCompile(`^(kitsune: no |Terminating due to |Error: |Error occurred during |Invalid |Unrecognized |Could not reserve |Too small )`)
	// A JVM that does not start says little else, and words its reason in many ways.
	stillborn = regexp.MustCompile(`(?m)^(Error: Could not create the Java Virtual Machine|Error occurred during initialization of )`)
	noise     = regexp.MustCompile(`^(\s+at |\s+\.\.\. \d+ more|WARNING: |\s*$)`)
	warning   = regexp.MustCompile(`^\S+ \S+ (WARN|INFO) `)
)

// Cause picks the lines of a Java program's output that say why it failed. It is empty if the
// output gives no reason.
func Cause(output string) string {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), noise.MatchString)
	var cause []string
	noJVM := stillborn.MatchString(output)
	for i, line := range lines {
		if m := uncaught.FindStringSubmatch(line); m != nil {
			cause = append([]string{m[1]}, explanation(lines[i+1:])...)
		} else if verdict.MatchString(line) || noJVM && i >= len(lines)-lastLines {
			cause = append(cause, line)
		}
	}
	text := strings.Join(cause, "; ")
	return strings.ToValidUTF8(text[:min(len(text), maxCause)], "")
}

// explanation is the rest of an exception's message and its causes.
func explanation(lines []string) []string {
	end := slices.IndexFunc(lines, func(line string) bool { return warning.MatchString(line) || strings.HasPrefix(line, "kitsune: ") })
	if end >= 0 {
		lines = lines[:end]
	}
	lines = slices.Clone(lines)
	if len(lines) > lastLines {
		lines = append(lines[:lastLines-1], lines[len(lines)-1])
	}
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return lines
}

// CauseIn is Cause of the end of a log file.
func CauseIn(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-tailBytes, io.SeekEnd) // fails, and so stays at the start, in a short file
	tail, _ := io.ReadAll(f)
	return Cause(string(tail))
}
