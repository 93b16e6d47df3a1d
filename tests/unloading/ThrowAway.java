import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Proxy;
import java.util.function.IntUnaryOperator;

/** Defines, uses and drops classes, each with names of its own. Arguments: "loaders" or "hidden", and how many. */
public class ThrowAway {
    private static final String NUMBER = "0000000";
    /** One class in this many runs until it is compiled, and is put to more uses. */
    private static final int HOT_SHARE = 500;

    public static class Plain0000000 implements IntUnaryOperator {
        static final int[] step0000000 = {1};

        public int applyAsInt(int value) {
            if (value < 0) throw new IllegalArgumentException("Plain0000000");
            return value + step0000000[0];
        }

        @Override public String toString() {
            return "text0000000";
        }

        /** The class of a lambda lives as long as its loader, so hidden classes do not call this. */
        @Override public int hashCode() {
            IntUnaryOperator lambda = this::applyAsInt;
            return lambda.applyAsInt(6);
        }
    }

    private static class OneClassLoader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static int drive(IntUnaryOperator operator, int value) {
        return operator.applyAsInt(value);
    }

    private static void require(boolean holds) {
        if (!holds) throw new AssertionError("a wrong result");
    }

    private static void use(Class<?> type, String number, boolean isHot) throws Exception {
        var operator = (IntUnaryOperator) type.getConstructor().newInstance();
        int calls = isHot ? 100_000 : 2, value = 0;
        for (int i = 0; i < calls; i++) value = drive(operator, value);
        require(value == calls && operator.toString().equals("text" + number) && !type.isInstance(number));
        if (!isHot) return;
        try {
            drive(operator, -1);
        } catch (IllegalArgumentException thrown) {
            require(thrown.getStackTrace().length > 1);
        }
        if (!type.isHidden()) {
            Object proxy = Proxy.newProxyInstance(type.getClassLoader(), type.getInterfaces(), (it, method, values) -> 7);
            require(operator.hashCode() == drive((IntUnaryOperator) proxy, 0));
        }
    }

    public static void main(String[] args) throws Exception {
        boolean isHidden = args[0].equals("hidden");
        int count = Integer.parseInt(args[1]);
        byte[] file = ThrowAway.class.getResourceAsStream("ThrowAway$Plain" + NUMBER + ".class").readAllBytes();
        String template = new String(file, ISO_8859_1);
        var memory = new Memory();
        for (int i = 0; i < count; i++) {
            String number = Integer.toString(10_000_000 + i).substring(1);
            byte[] bytes = template.replace(NUMBER, number).getBytes(ISO_8859_1);
            Class<?> type = isHidden
                    ? MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass()
                    : new OneClassLoader().define(bytes);
            use(type, number, i % HOT_SHARE == 0);
            if (i % HOT_SHARE == 0) memory.sample();
        }
        memory.judge(count + (isHidden ? " hidden classes" : " loaders"));
    }
}
