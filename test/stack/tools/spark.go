package tools

// The ends of the supported ranges of Spark and Java. The oldest Java is JDK.
var (
	OldestSpark = pySpark("4.1.0")
	NewestSpark = pySpark("4.3.0")
	// Java21 is the newest that the oldest Spark takes.
	Java21 = Tool{
		Name: "java", Want: "JDK 21", HomeVariable: "JAVA_HOME",
		Find: findJava("javac", `21`), Sources: []Source{Conda("openjdk=21.0.10").In("lib/jvm")},
	}
	NewestJava = Tool{
		Name: "java", Want: "JDK 25", HomeVariable: "JAVA_HOME",
		Find: findJava("javac", `25`), Sources: []Source{Conda("openjdk=25.0.2").In("lib/jvm")},
	}
)

func pySpark(version string) Tool {
	return Tool{
		Name: "spark", Want: "pip, for Spark " + version, HomeVariable: "SPARK_HOME",
		Sources: []Source{Pip("--no-deps", "pyspark=="+version).In("pyspark")},
	}
}
