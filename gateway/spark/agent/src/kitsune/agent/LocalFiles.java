package kitsune.agent;

import java.io.IOException;
import java.nio.file.Files;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem;

/**
 * The local file system that Spark has with Hive, less one cost: without its native library, Hadoop
 * starts a chmod process for each file and directory that it creates.
 */
public final class LocalFiles extends ProxyLocalFileSystem {
  public LocalFiles() {
    fs =
        new RawLocalFileSystem() {
          @Override
          public void setPermission(Path path, FsPermission permission) throws IOException {
            java.nio.file.Path file = pathToFile(path).toPath();
            // As chmod does, keep the set-group-ID bit that a directory has inherited.
            int kept = (Integer) Files.getAttribute(file, "unix:mode") & 06000;
            Files.setAttribute(
                file, "unix:mode", permission.toShort() | (Files.isDirectory(file) ? kept : 0));
          }
        };
  }
}
