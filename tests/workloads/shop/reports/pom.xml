<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>shop</groupId>
    <artifactId>shop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>reports</artifactId>

  <dependencies>
    <dependency>
      <groupId>shop</groupId>
      <artifactId>orders</artifactId>
      <version>1</version>
    </dependency>
  </dependencies>
</project>
