package kitsune.agent;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.deploy.security.HadoopDelegationTokenManager;

/**
 * What a gateway needs Hadoop's own client for. It runs on the gateway's host under spark-submit,
 * and leaves its result in the file "answer".
 */
public final class Errand {
  private static final FsPermission PUBLIC_DIRECTORY = new FsPermission("755");
  private static final FsPermission PUBLIC_FILE = new FsPermission("644");
  private static final FsPermission SHARED_DIRECTORY = new FsPermission("1777");

  private Errand() {}

  public static void main(String[] args) throws IOException {
    SparkConf spark = new SparkConf();
    Configuration hadoop = new YarnConfiguration(SparkHadoopUtil.get().newConfiguration(spark));
    byte[] answer =
        switch (args[0]) {
          case "prepare" -> prepare(hadoop, new Path(args[1]), new File(args[2]));
          case "tokens" -> tokens(spark, hadoop);
          case "tidy" -> tidy(hadoop, args[1]);
          default -> throw new IllegalArgumentException("there is no errand " + args[0]);
        };
    Files.write(new File("answer").toPath(), answer);
  }

  /** Makes the work directory, and returns the URL of an archive of the jars in it. */
  private static byte[] prepare(Configuration hadoop, Path dir, File jarDir) throws IOException {
    FileSystem fs = dir.getFileSystem(hadoop);
    create(fs, dir, PUBLIC_DIRECTORY);
    // Its owner could replace the code that every user's engine runs.
    String owner = fs.getFileStatus(dir).getOwner();
    if (!owner.equals(UserGroupInformation.getCurrentUser().getShortUserName())) {
      throw new IOException("it belongs to " + owner);
    }
    create(fs, new Path(dir, "lib"), PUBLIC_DIRECTORY);
    create(fs, new Path(dir, "events"), SHARED_DIRECTORY);
    create(fs, new Path(dir, "driver-logs"), SHARED_DIRECTORY);

    List<File> jars = Arrays.stream(jarDir.listFiles(File::isFile)).sorted().toList();
    MessageDigest digest = DigestUtils.getSha256Digest();
    for (File jar : jars) {
      DigestUtils.updateDigest(digest, jar);
    }
    Path archive =
        new Path(dir, "lib/spark-" + HexFormat.of().formatHex(digest.digest(), 0, 8) + ".zip");
    if (!fs.exists(archive)) {
      upload(fs, jars, archive);
    }
    return fs.makeQualified(archive).toString().getBytes(StandardCharsets.UTF_8);
  }

  /** Leaves a directory that exists as its administrator has set it. */
  private static void create(FileSystem fs, Path dir, FsPermission permission) throws IOException {
    if (!fs.exists(dir)) {
      FileSystem.mkdirs(fs, dir, permission);
    }
  }

  /** The archive appears whole or not at all. Since it is public, a node unpacks it only once. */
  private static void upload(FileSystem fs, List<File> jars, Path archive) throws IOException {
    Path partial = archive.suffix("." + UUID.randomUUID());
    try {
      try (OutputStream file = FileSystem.create(fs, partial, PUBLIC_FILE);
          ZipOutputStream zip = new ZipOutputStream(file)) {
        zip.setLevel(Deflater.NO_COMPRESSION);
        for (File jar : jars) {
          zip.putNextEntry(new ZipEntry(jar.getName()));
          Files.copy(jar.toPath(), zip);
        }
      }
      if (!fs.rename(partial, archive) && !fs.exists(archive)) {
        throw new IOException("cannot rename " + partial);
      }
    } finally {
      fs.delete(partial, false);
    }
  }

  /** Gets the tokens that spark-submit would give a new application of the current user. */
  private static byte[] tokens(SparkConf spark, Configuration hadoop) throws IOException {
    Credentials credentials = new Credentials();
    new HadoopDelegationTokenManager(spark, hadoop, null).obtainDelegationTokens(credentials);
    if (credentials.numberOfTokens() == 0) {
      throw new IOException("no service gave a delegation token");
    }
    return SparkHadoopUtil.get().serialize(credentials);
  }

  private static byte[] tidy(Configuration hadoop, String application) throws IOException {
    FileSystem fs = FileSystem.get(hadoop);
    fs.delete(new Path(fs.getHomeDirectory(), ".sparkStaging/" + application), true);
    return new byte[0];
  }
}
