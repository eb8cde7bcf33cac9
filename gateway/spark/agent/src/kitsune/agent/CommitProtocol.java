package kitsune.agent;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.parquet.hadoop.ParquetOutputCommitter;
import org.apache.spark.sql.execution.datasources.SQLHadoopMapReduceCommitProtocol;

/**
 * Lets statements write to one table at once. Hadoop's committer stages every job under the same
 * _temporary directory, so the first job to finish takes or deletes the files of the others.
 */
public final class CommitProtocol extends SQLHadoopMapReduceCommitProtocol {
  private static final long serialVersionUID = 1;

  private final String job;

  public CommitProtocol(String job, String path, boolean dynamicPartitionOverwrite) {
    super(job, path, dynamicPartitionOverwrite);
    this.job = job;
  }

  @Override
  public OutputCommitter setupCommitter(TaskAttemptContext context) {
    OutputCommitter stock = super.setupCommitter(context);
    // An object store's committer, or one that a pool names, is left alone.
    if (stock.getClass() != FileOutputCommitter.class
        && stock.getClass() != ParquetOutputCommitter.class) {
      return stock;
    }
    Path output = ((FileOutputCommitter) stock).getOutputPath();
    try {
      return output == null ? stock : new Isolated(output, job, context);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class Isolated extends FileOutputCommitter {
    private final Path staging;
    private final Path work;

    Isolated(Path output, String job, TaskAttemptContext context) throws IOException {
      super(output, context);
      staging = new Path(getOutputPath(), PENDING_DIR_NAME + "-" + job);
      work = getTaskAttemptPath(context);
    }

    @Override
    public Path getJobAttemptPath(JobContext context) {
      return staging;
    }

    @Override
    public Path getTaskAttemptPath(TaskAttemptContext context) {
      return new Path(new Path(staging, PENDING_DIR_NAME), context.getTaskAttemptID().toString());
    }

    @Override
    public Path getCommittedTaskPath(TaskAttemptContext context) {
      return new Path(staging, context.getTaskAttemptID().getTaskID().toString());
    }

    @Override
    public Path getWorkPath() {
      return work;
    }

    /** Two jobs that both rename a new partition into place would nest one inside the other. */
    @Override
    protected void commitJobInternal(JobContext context) throws IOException {
      FileSystem files = staging.getFileSystem(context.getConfiguration());
      for (FileStatus task : files.listStatus(staging)) {
        if (!task.getPath().getName().equals(PENDING_DIR_NAME)) {
          mirrorDirectories(files, task.getPath(), getOutputPath());
        }
      }
      boolean marks = context.getConfiguration().getBoolean(SUCCESSFUL_JOB_OUTPUT_DIR_MARKER, true);
      context.getConfiguration().setBoolean(SUCCESSFUL_JOB_OUTPUT_DIR_MARKER, false);
      try {
        super.commitJobInternal(context);
      } finally {
        context.getConfiguration().setBoolean(SUCCESSFUL_JOB_OUTPUT_DIR_MARKER, marks);
      }
      if (marks) {
        markSuccess(files);
      }
    }

    /** On HDFS, a job that replaces the marker fails another that has stored its rows. */
    private void markSuccess(FileSystem files) throws IOException {
      Path marker = new Path(getOutputPath(), SUCCEEDED_FILE_NAME);
      try {
        files.create(marker, false).close();
      } catch (IOException e) {
        if (!files.exists(marker)) {
          throw e;
        }
      }
    }

    private static void mirrorDirectories(FileSystem files, Path from, Path to) throws IOException {
      for (FileStatus child : files.listStatus(from)) {
        if (child.isDirectory()) {
          Path target = new Path(to, child.getPath().getName());
          files.mkdirs(target);
          mirrorDirectories(files, child.getPath(), target);
        }
      }
    }

    @Override
    @SuppressWarnings("deprecation")
    public void cleanupJob(JobContext context) throws IOException {
      staging.getFileSystem(context.getConfiguration()).delete(staging, true);
    }
  }
}
