import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.protocol.DatanodeID;

/**
 * A real NameNode, and a real DataNode at each address among the arguments. It prints the NameNode's port, and then
 * answers each line of its input with one line, using Hadoop's own client.
 */
public class Cluster {
  static DatanodeID stopped;
  static OutputStream reopened;

  public static void main(String[] hosts) throws Exception {
    Configuration conf = new HdfsConfiguration() {
      // MiniDFSCluster would lower the replication to the number of DataNodes that it starts with, which is none.
      @Override
      public void setInt(String name, int value) {
        super.setInt(name, name.equals("dfs.replication") ? hosts.length : value);
      }
    };
    conf.set("dfs.blocksize", "16384");
    conf.set("dfs.ls.limit", "50");
    conf.set("dfs.namenode.fs-limits.min-block-size", "0");
    conf.set("dfs.namenode.rpc-bind-host", "0.0.0.0");
    conf.set("dfs.namenode.datanode.registration.ip-hostname-check", "false");
    conf.set("dfs.namenode.redundancy.considerLoad", "false");
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, new File("dfs").getAbsoluteFile()).numDataNodes(0).build();
    for (String host : hosts) {
      // The NameNode knows a DataNode by the address that it calls from, which on loopback is the one that it calls.
      Configuration own = new HdfsConfiguration(conf);
      own.set("fs.defaultFS", "hdfs://" + host + ":" + cluster.getNameNodePort());
      own.set("dfs.namenode.rpc-address", host + ":" + cluster.getNameNodePort());
      for (String server : List.of("address", "http.address", "ipc.address")) {
        own.set("dfs.datanode." + server, host + ":0");
      }
      cluster.startDataNodes(own, 1, true, null, null, null, null, false, true);
    }
    cluster.waitActive();
    System.out.println(cluster.getNameNodePort());

    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      try {
        System.out.println(String.join(" ", obey(cluster, line.split(" "))));
      } catch (Exception failure) {
        System.out.println("failed: " + failure.toString().replace('\n', ' '));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  static List<String> obey(MiniDFSCluster cluster, String[] words) throws Exception {
    FileSystem files = cluster.getFileSystem();
    Path path = new Path(words[1]);
    List<String> answer = new ArrayList<>();
    switch (words[0]) {
      case "put" -> copy(words[2], files.create(path, Short.parseShort(words[3])));
      case "reopen" -> reopened = files.append(path);
      case "append" -> copy(words[1], reopened);
      case "touch" -> {
        for (int number = 0; number < Integer.parseInt(words[2]); number++) {
          files.create(new Path(path, "empty-" + number)).close();
        }
      }
      case "delete" -> files.delete(path, true);
      case "cat" -> {
        try (var content = files.open(path)) {
          answer.addAll(new String(content.readAllBytes(), StandardCharsets.UTF_8).lines().toList());
        }
      }
      case "list" -> {
        for (FileStatus status : files.listStatus(path)) {
          answer.add(status.getPath().getName());
        }
      }
      case "hosts" -> {
        for (BlockLocation block : files.getFileBlockLocations(path, 0, Long.MAX_VALUE)) {
          answer.add(block.getNames()[0].split(":")[0]);
        }
      }
      case "stop" -> {
        if (words[1].equals("NameNode")) {
          cluster.shutdownNameNodes();
        } else {
          stopped = cluster.getDataNodes().get(Integer.parseInt(words[1])).getDatanodeId();
          cluster.stopDataNode(Integer.parseInt(words[1]));
        }
      }
      case "expire" -> cluster.setDataNodeDead(stopped);
      default -> throw new IllegalArgumentException(words[0]);
    }
    return answer;
  }

  static void copy(String local, OutputStream remote) throws Exception {
    try (remote) {
      Files.copy(new File(local).toPath(), remote);
    }
  }
}
