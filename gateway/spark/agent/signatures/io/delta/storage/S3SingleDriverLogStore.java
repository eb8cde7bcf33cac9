package io.delta.storage;

import java.io.IOException;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** What DeltaLogStore needs of Delta's class in order to compile. It is not in the agent's jar. */
public class S3SingleDriverLogStore {
  public S3SingleDriverLogStore(Configuration conf) {}

  public native void write(
      Path path, Iterator<String> actions, Boolean overwrite, Configuration conf) throws IOException;
}
