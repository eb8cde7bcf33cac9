// Package versions states which Spark, Java, Terraform and OpenTofu Kitsune supports. It judges
// version numbers, and knows nothing of where they come from. test/versions runs the ends.
package versions

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// line is a release line, such as 4.1.
type line struct{ major, minor int }

func (l line) String() string { return fmt.Sprintf("%d.%d", l.major, l.minor) }

func (l line) before(other line) bool {
	return cmp.Or(l.major-other.major, l.minor-other.minor) < 0
}

var (
	// A newer Spark is refused because the agent's guard cannot know what it adds.
	oldestSpark, newestSpark = line{4, 1}, line{4, 3}
	sparkForNewestJava       = line{4, 2}
	// Both Terraform and OpenTofu got write-only attributes in this line, and promise to keep
	// running providers throughout 1.x.
	oldestTerraform = line{1, 11}
)

const oldestJava, middleJava, newestJava = 17, 21, 25

// The ranges, as errors and the manual give them.
var (
	Spark     = fmt.Sprintf("Spark %s to %s", oldestSpark, newestSpark)
	Java      = fmt.Sprintf("Java %d to %d, or up to %d with Spark %s or later", oldestJava, middleJava, newestJava, sparkForNewestJava)
	Terraform = fmt.Sprintf("Terraform or OpenTofu %s or later", oldestTerraform)
	// PySpark is the pip requirement that gives a supported Spark.
	PySpark = fmt.Sprintf("pyspark==%s.*", newestSpark)
)

var leadingNumbers = regexp.MustCompile(`^v?(\d+)(?:\.(\d+))?`)

// parse reads what it cannot as 0.0.
func parse(version string) (l line) {
	if m := leadingNumbers.FindStringSubmatch(version); m != nil {
		l.major, _ = strconv.Atoi(m[1])
		l.minor, _ = strconv.Atoi(m[2])
	}
	return l
}

// SupportsSpark takes a version such as 4.1.2.
func SupportsSpark(version string) bool {
	l := parse(version)
	return !l.before(oldestSpark) && !newestSpark.before(l)
}

// SupportsJava reports whether a Java, such as 17.0.15, runs a supported Spark.
func SupportsJava(version, spark string) bool {
	newest := newestJava
	if parse(spark).before(sparkForNewestJava) {
		newest = middleJava
	}
	major := parse(version).major
	return oldestJava <= major && major <= newest
}

// SupportsTerraform takes the version that Terraform or OpenTofu reports to a provider.
func SupportsTerraform(version string) bool { return !parse(version).before(oldestTerraform) }
