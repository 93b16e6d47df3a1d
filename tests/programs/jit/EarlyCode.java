// What a method's first calls can see that its later ones cannot. Cached code runs in those first calls.
import java.lang.reflect.Field;

public class EarlyCode {
    static final Boolean FLAG = Boolean.valueOf("false");
    static final int LIMIT = Integer.parseInt("3");

    static String literal(int turn) {
        return turn % 1000 == 999 ? "early-code-literal" : null;
    }

    static int flagged() {
        return FLAG ? -LIMIT : LIMIT;
    }

    public static void main(String[] arguments) throws Exception {
        for (int turn = 0; turn < 10; turn++) literal(turn);
        String built = new StringBuilder("early-code-").append("literal").toString();
        System.out.println("a literal that has not run is not interned: " + (built.intern() == built));

        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        for (int turn = 0; turn < 5; turn++) System.out.println(flagged());
        Field flag = EarlyCode.class.getDeclaredField("FLAG");
        Object base = type.getMethod("staticFieldBase", Field.class).invoke(unsafe, flag);
        Object offset = type.getMethod("staticFieldOffset", Field.class).invoke(unsafe, flag);
        var put = type.getMethod("putObject", Object.class, long.class, Object.class);
        put.invoke(unsafe, base, offset, true);
        System.out.println("a rewritten static final: " + flagged());
        put.invoke(unsafe, base, offset, false);

        long sum = 0;
        for (int turn = 0; turn < 50_000; turn++) sum += flagged() + (literal(turn) == built ? 1 : 0);
        System.out.println(sum);
    }
}
