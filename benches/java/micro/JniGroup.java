/** Native methods, in JniGroup.c, and their calls back into the VM. */
public class JniGroup {
    static {
        System.load(System.getProperty("java.class.path").split(":")[0] + "/libJniGroup.so");
    }

    private int weight = 3;

    static native int add(int a, int b);
    native int weigh(byte[] record);
    native long visitAll(int count);
    static native String exclaim(String word);

    int visit(int number) { return number * weight; }

    @Sizes(1000)
    public static Operation call(int count) {
        int[] amounts = Inputs.ints(count, 1000);
        return () -> {
            int total = 0;
            for (int amount : amounts) total = add(total, amount);
            return total;
        };
    }

    @Sizes(1000)
    public static Operation callback(int count) {
        var visitor = new JniGroup();
        return () -> visitor.visitAll(count);
    }

    @Sizes(1000)
    public static Operation fieldAndArray(int count) {
        var scales = new JniGroup();
        byte[][] records = Inputs.words(count).stream().map(String::getBytes).toArray(byte[][]::new);
        return () -> {
            long total = 0;
            for (byte[] record : records) total += scales.weigh(record);
            return total;
        };
    }

    @Sizes(1000)
    public static Operation strings(int count) {
        var words = Inputs.words(count);
        return () -> {
            long length = 0;
            for (String word : words) length += exclaim(word).length();
            return length;
        };
    }
}
