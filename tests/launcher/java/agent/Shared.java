public class Shared {}
