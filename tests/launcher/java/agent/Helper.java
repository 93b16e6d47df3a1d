public class Helper {
    public String toString() { return "helper"; }
}
