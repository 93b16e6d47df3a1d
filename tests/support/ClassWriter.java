import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes class files that javac would not. It checks nothing, and writes no stack maps unless given their bytes. */
public final class ClassWriter implements Op {
    public static final String OBJECT = "java/lang/Object";
    /** The last version whose branches need no stack maps. */
    public static final int JAVA_5 = 49;
    public static final int JAVA_8 = 52;
    public static final int JAVA_11 = 55;
    public static final int JAVA_17 = 61;

    final String name;
    private final int version;
    private final Bytes header = new Bytes();
    private final Bytes pool = new Bytes();
    private final Map<String, Integer> poolIndices = new HashMap<>();
    private final List<Bytes> fields = new ArrayList<>();
    private final List<Code> methods = new ArrayList<>();
    private final List<Bytes> attributes = new ArrayList<>();
    private final List<Bytes> bootstraps = new ArrayList<>();

    public ClassWriter(int version, int flags, String name, String superclass, String... interfaces) {
        this.version = version;
        this.name = name;
        header.u2(flags, type(name), type(superclass), interfaces.length);
        for (String each : interfaces) header.u2(type(each));
    }

    /** A public class with a public constructor. */
    public static ClassWriter concrete(int version, String name, String superclass, String... interfaces) {
        ClassWriter writer = new ClassWriter(version, PUBLIC | SUPER, name, superclass, interfaces);
        writer.method(PUBLIC, "<init>", "()V").op(ALOAD_0).member(INVOKESPECIAL, superclass, "<init>", "()V")
            .op(RETURN);
        return writer;
    }

    /** A public interface. */
    public static ClassWriter face(String name, String... interfaces) {
        return new ClassWriter(JAVA_11, PUBLIC | INTERFACE | ABSTRACT, name, OBJECT, interfaces);
    }

    /** A class that implements IntUnaryOperator once {@link #apply} has been given code. */
    public static ClassWriter operator(int version, String name) {
        return concrete(version, name, OBJECT, "java/util/function/IntUnaryOperator");
    }

    public Code apply() {
        return method(PUBLIC, "applyAsInt", "(I)I");
    }

    public ClassWriter field(int flags, String name, String descriptor) {
        fields.add(new Bytes().u2(flags, utf8(name), utf8(descriptor), 0));
        return this;
    }

    /** A field with a ConstantValue, which is an Integer or a String. */
    public ClassWriter constant(int flags, String name, Object value) {
        String descriptor = value instanceof String ? "Ljava/lang/String;" : "I";
        Bytes entry = value instanceof Integer n ? new Bytes().u1(3).u2(n >> 16, n)
            : new Bytes().u1(8).u2(utf8((String) value));
        fields.add(new Bytes().u2(flags, utf8(name), utf8(descriptor), 1, utf8("ConstantValue"))
            .sized(new Bytes().u2(constant(entry))));
        return this;
    }

    /** NestHost, or an attribute that lists classes, such as NestMembers. */
    public ClassWriter attribute(String name, String... classes) {
        Bytes body = name.equals("NestHost") ? new Bytes() : new Bytes().u2(classes.length);
        for (String each : classes) body.u2(type(each));
        attributes.add(new Bytes().u2(utf8(name)).sized(body));
        return this;
    }

    /** A MethodHandle entry for a method. */
    public int handle(int kind, boolean inInterface, String owner, String name, String descriptor) {
        return constant(new Bytes().u1(15, kind).u2(member(inInterface ? 11 : 10, owner, name, descriptor)));
    }

    /** A Dynamic entry, or an InvokeDynamic one for a method's descriptor. The bootstrap is a handle and arguments. */
    public int dynamic(String name, String descriptor, int handle, int... arguments) {
        bootstraps.add(new Bytes().u2(handle, arguments.length).u2(arguments));
        int tag = descriptor.startsWith("(") ? 18 : 17;
        return constant(new Bytes().u1(tag).u2(bootstraps.size() - 1, nameAndType(name, descriptor)));
    }

    /** A method that is given no instructions gets no Code attribute. */
    public Code method(int flags, String name, String descriptor) {
        Code code = new Code(new Bytes().u2(flags, utf8(name), utf8(descriptor)));
        methods.add(code);
        return code;
    }

    public byte[] toBytes() {
        Bytes members = new Bytes().u2(fields.size());
        for (Bytes field : fields) members.add(field);
        members.u2(methods.size());
        for (Code method : methods) method.writeTo(members);
        members.u2(attributes.size() + (bootstraps.isEmpty() ? 0 : 1));
        for (Bytes attribute : attributes) members.add(attribute);
        if (!bootstraps.isEmpty()) {
            Bytes table = new Bytes().u2(bootstraps.size());
            for (Bytes bootstrap : bootstraps) table.add(bootstrap);
            members.u2(utf8("BootstrapMethods")).sized(table);
        }
        Bytes file = new Bytes().u2(0xCAFE, 0xBABE, 0, version, poolIndices.size() + 1);
        return file.add(pool).add(header).add(members).toByteArray();
    }

    private int constant(Bytes entry) {
        String key = entry.toString(StandardCharsets.ISO_8859_1);
        if (poolIndices.putIfAbsent(key, poolIndices.size() + 1) == null) pool.add(entry);
        return poolIndices.get(key);
    }

    private int utf8(String ascii) {
        Bytes entry = new Bytes().u1(1).u2(ascii.length());
        entry.writeBytes(ascii.getBytes(StandardCharsets.US_ASCII));
        return constant(entry);
    }

    private int type(String name) {
        return constant(new Bytes().u1(7).u2(utf8(name)));
    }

    private int nameAndType(String name, String descriptor) {
        return constant(new Bytes().u1(12).u2(utf8(name), utf8(descriptor)));
    }

    private int member(int tag, String owner, String name, String descriptor) {
        return constant(new Bytes().u1(tag).u2(type(owner), nameAndType(name, descriptor)));
    }

    private static final class Bytes extends ByteArrayOutputStream {
        Bytes u1(int... values) {
            for (int value : values) write(value);
            return this;
        }

        Bytes u2(int... values) {
            for (int value : values) u1(value >> 8, value);
            return this;
        }

        Bytes add(Bytes more) {
            write(more.buf, 0, more.count);
            return this;
        }

        Bytes sized(Bytes more) {
            return u2(more.count >> 16, more.count).add(more);
        }

        void patch(int position, int width, int value) {
            for (int i = 0; i < width; i++) buf[position + i] = (byte) (value >> 8 * (width - 1 - i));
        }
    }

    private record Jump(int position, int width, String label) {}

    public final class Code {
        private final Bytes signature;
        private final Bytes code = new Bytes();
        private final Map<String, Integer> labels = new HashMap<>();
        private final List<Jump> jumps = new ArrayList<>();
        private final List<String[]> handlers = new ArrayList<>();
        private Bytes stackMap;
        private int maxStack = 12;
        private int maxLocals = 8;

        private Code(Bytes signature) {
            this.signature = signature;
        }

        public Code limits(int stack, int locals) {
            maxStack = stack;
            maxLocals = locals;
            return this;
        }

        /** Opcodes and one-byte operands. */
        public Code op(int... bytes) {
            code.u1(bytes);
            return this;
        }

        public Code wide(int opcode, int... operands) {
            code.u1(WIDE, opcode).u2(operands);
            return this;
        }

        public Code type(int opcode, String name) {
            code.u1(opcode).u2(ClassWriter.this.type(name));
            return this;
        }

        /** A field access or a call. An interface call may have no arguments but references. */
        public Code member(int opcode, String owner, String name, String descriptor) {
            int tag = opcode <= PUTFIELD ? 9 : opcode == INVOKEINTERFACE ? 11 : 10;
            entry(opcode, ClassWriter.this.member(tag, owner, name, descriptor));
            return opcode == INVOKEINTERFACE ? op(descriptor.split("\\)")[0].split(";", -1).length, 0) : this;
        }

        /** An invokestatic or invokespecial of an interface's method. */
        public Code interfaceMember(int opcode, String owner, String name, String descriptor) {
            return entry(opcode, ClassWriter.this.member(11, owner, name, descriptor));
        }

        /** An instruction whose operand is a pool index. */
        public Code entry(int opcode, int index) {
            code.u1(opcode).u2(index);
            return opcode == INVOKEDYNAMIC ? op(0, 0) : this;
        }

        public Code construct(String name) {
            return type(NEW, name).op(DUP).member(INVOKESPECIAL, name, "<init>", "()V");
        }

        public Code label(String label) {
            labels.put(label, code.size());
            return this;
        }

        public Code jump(int opcode, String label) {
            int width = opcode >= GOTO_W ? 4 : 2;
            jumps.add(new Jump(code.size(), width, label));
            return op(opcode).op(new int[width]);
        }

        public Code catchAll(String start, String end, String handler) {
            return catching(null, start, end, handler);
        }

        public Code catching(String type, String start, String end, String handler) {
            handlers.add(new String[] {start, end, handler, type});
            return this;
        }

        public Code stackMap(int frames, int... bytes) {
            stackMap = new Bytes().u2(frames).u1(bytes);
            return this;
        }

        public ClassWriter end() {
            return ClassWriter.this;
        }

        private void writeTo(Bytes out) {
            out.add(signature).u2(code.size() == 0 ? 0 : 1);
            if (code.size() == 0) return;
            for (Jump jump : jumps) code.patch(jump.position + 1, jump.width, labels.get(jump.label) - jump.position);
            Bytes body = new Bytes().u2(maxStack, maxLocals).sized(code).u2(handlers.size());
            for (String[] handler : handlers) {
                body.u2(labels.get(handler[0]), labels.get(handler[1]), labels.get(handler[2]));
                body.u2(handler[3] == null ? 0 : ClassWriter.this.type(handler[3]));
            }
            if (stackMap == null) body.u2(0);
            else body.u2(1, utf8("StackMapTable")).sized(stackMap);
            out.u2(utf8("Code")).sized(body);
        }
    }
}
