package kitsune.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delta.storage.S3SingleDriverLogStore;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;

/**
 * Lets several engines commit to one Delta table on S3. Delta's own store looks for a commit's file
 * and then writes it, so one engine can replace another's. Here the store itself refuses the second
 * write, and Delta tries again as the next version.
 */
public final class DeltaLogStore extends S3SingleDriverLogStore {
  public DeltaLogStore(Configuration conf) {
    super(conf);
  }

  @Override
  public void write(Path path, Iterator<String> actions, Boolean overwrite, Configuration conf)
      throws IOException {
    if (overwrite) {
      super.write(path, actions, true, conf);
      return;
    }
    FileSystem files = path.getFileSystem(conf);
    // A store that ignores the condition is left with Delta's own check.
    if (files.exists(path)) {
      throw new FileAlreadyExistsException(path.toString());
    }
    ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    actions.forEachRemaining(line -> buffer.writeBytes((line + "\n").getBytes(UTF_8)));
    byte[] commit = buffer.toByteArray();
    FSDataOutputStreamBuilder<?, ?> ifAbsent = files.createFile(path);
    ifAbsent.must(Options.CreateFileOptionKeys.FS_OPTION_CREATE_CONDITIONAL_OVERWRITE, true);
    try (OutputStream out = ifAbsent.build()) {
      out.write(commit);
    } catch (IOException e) {
      if (!files.exists(path)) {
        throw e;
      }
      // The refusal may be of a repeat, after the answer to our own first try was lost.
      try (InputStream stored = files.open(path)) {
        if (!Arrays.equals(stored.readAllBytes(), commit)) {
          throw new FileAlreadyExistsException(path.toString());
        }
      }
    }
  }
}
