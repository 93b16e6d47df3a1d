// An object becomes finalizable when the constructor of Object has run on it, or when it is cloned.
import java.io.*;
import java.lang.ref.*;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

public class Finalizers {
    static final Map<String, Integer> FINALIZED = new ConcurrentSkipListMap<>();

    static class Base {
        Base(int unused) {}
    }

    static class Resource extends Base implements Cloneable {
        String name;

        Resource(String name, int before, int after) {
            super(1 / before);
            this.name = name;
            this.name += 1 / after;
        }

        Object copy() throws CloneNotSupportedException { return clone(); }

        @Override @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { FINALIZED.merge(String.valueOf(name), 1, Integer::sum); }
    }

    static class Stored implements Serializable {
        @Override @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { FINALIZED.merge("stored", 1, Integer::sum); }
    }

    static void make(String name, int argument, int before, int after) {
        try {
            new Resource(name, before, after / argument);
        } catch (ArithmeticException expected) {
        }
    }

    static void makeAll() throws Exception {
        for (int i = 0; i < 2000; i++) {
            new Base(i);
            make("whole", 1, 1, 1);
            make("no argument", 0, 1, 1);
            make("before super", 1, 0, 1);
            make("after super", 1, 1, 0);
        }
        new Resource("cloned", 1, 1).copy();
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(new Stored());
        new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    @SuppressWarnings({"deprecation", "removal"})
    public static void main(String[] arguments) throws Throwable {
        makeAll();
        Await.collected(() -> FINALIZED.values().stream().mapToInt(count -> count).sum() >= 4004);
        System.runFinalization();
        Check.show("finalized", FINALIZED);
    }
}
