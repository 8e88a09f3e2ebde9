import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.lib.partition.HashPartitioner;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedPartitioner;

/**
 * For each line "options|separator|a|b", prints a's partition among 1009 by hash and by key fields,
 * and the sign of comparing a with b.
 */
public class Keys {
    static byte[] serialised(Text text) throws Exception {
        var bytes = new ByteArrayOutputStream();
        text.write(new DataOutputStream(bytes));
        return bytes.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            String[] fields = line.split("\\|", -1);
            Configuration conf = new Configuration(false);
            conf.set("mapreduce.partition.keypartitioner.options", fields[0]);
            conf.set("mapreduce.partition.keycomparator.options", fields[0]);
            conf.set("mapreduce.map.output.key.field.separator", fields[1]);
            var partitioner = new KeyFieldBasedPartitioner<Text, Text>();
            var comparator = new KeyFieldBasedComparator<Text, Text>();
            partitioner.setConf(conf);
            comparator.setConf(conf);
            Text a = new Text(fields[2]);
            byte[] left = serialised(a);
            byte[] right = serialised(new Text(fields[3]));
            int order = comparator.compare(left, 0, left.length, right, 0, right.length);
            System.out.println(new HashPartitioner<Text, Text>().getPartition(a, a, 1009) + " "
                    + partitioner.getPartition(a, a, 1009) + " " + Integer.signum(order));
        }
    }
}
