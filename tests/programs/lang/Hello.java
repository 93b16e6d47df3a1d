// The least that a VM must do.
public class Hello {
    public static void main(String[] arguments) {
        System.out.println("Hello, wörld 世界");
        System.out.println(arguments.length);
        System.out.println(Thread.currentThread().getName());
    }
}
