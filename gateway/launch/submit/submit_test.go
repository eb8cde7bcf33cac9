package submit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
)

func TestAValueCannotAddAProperty(t *testing.T) {
	text := submit.Properties(map[string]string{"spark.a": "x\nspark.master=evil\\", "spark.b c": "é😀"})
	assert.Equal(t, `spark.a=x\u000aspark.master\u003devil\u005c`+"\n"+`spark.b\u0020c=\u00e9\ud83d\ude00`+"\n", string(text))
}

func TestJavaOptionsSurviveSpacesAndQuotes(t *testing.T) {
	assert.Equal(t, `"-Da=/my \"dir\"" "-Db=\\"`, submit.JavaOptions(`-Da=/my "dir"`, `-Db=\`))
}

func TestCauseIsTheReasonAndNotTheNoise(t *testing.T) {
	for output, want := range map[string]string{
		"WARNING: Using incubator modules\n2027-01-02 10:00:00 WARN NativeCodeLoader: no native code\n": "",
		"kitsune: the engine is stopping\nException in thread \"main\" org.apache.spark.SparkException: no plugin\n\tat a.b(C.java:1)\n" +
			"Caused by: java.lang.ClassNotFoundException: x.Y\n\t... 9 more\n2027-01-02 10:00:00 WARN Later: unrelated\n": "org.apache.spark.SparkException: no plugin; Caused by: java.lang.ClassNotFoundException: x.Y",
		"Unrecognized VM option 'Fast'\nError: Could not create the Java Virtual Machine.\n":                        "Unrecognized VM option 'Fast'; Error: Could not create the Java Virtual Machine.",
		"Error: Could not create the Java Virtual Machine.\n\nThe Java thread stack size specified is too small.\n": "Error: Could not create the Java Virtual Machine.; The Java thread stack size specified is too small.",
		"Error occurred during initialization of VM\nMultiple garbage collectors selected\n":                        "Error occurred during initialization of VM; Multiple garbage collectors selected",
		"Terminating due to java.lang.OutOfMemoryError: Java heap space\n":                                          "Terminating due to java.lang.OutOfMemoryError: Java heap space",
	} {
		assert.Equal(t, want, submit.Cause(output))
	}
}
