import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Jobs wordcount|sort IN OUT REDUCERS, on Hadoop's local runner with two threads. */
public class Jobs {
    public static class LineAsKey extends Mapper<Object, Text, Text, NullWritable> {
        @Override
        protected void map(Object offset, Text line, Context context)
                throws java.io.IOException, InterruptedException {
            context.write(line, NullWritable.get());
        }
    }

    public static void main(String[] args) throws Exception {
        Configuration conf = new Configuration();
        conf.setInt("mapreduce.local.map.tasks.maximum", 2);
        conf.setInt("mapreduce.local.reduce.tasks.maximum", 2);
        conf.setInt("mapreduce.client.completion.pollinterval", 50);
        conf.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
        Job job = Job.getInstance(conf);
        job.setOutputKeyClass(Text.class);
        if (args[0].equals("wordcount")) {
            job.setMapperClass(TokenCounterMapper.class);
            job.setCombinerClass(IntSumReducer.class);
            job.setReducerClass(IntSumReducer.class);
            job.setOutputValueClass(IntWritable.class);
        } else {
            job.setMapperClass(LineAsKey.class);
            job.setOutputValueClass(NullWritable.class);
        }
        job.setNumReduceTasks(Integer.parseInt(args[3]));
        FileInputFormat.addInputPath(job, new Path(args[1]));
        FileOutputFormat.setOutputPath(job, new Path(args[2]));
        System.exit(job.waitForCompletion(false) ? 0 : 1);
    }
}
