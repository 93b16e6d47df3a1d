<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Only names the jars that scripts/jmh fetches. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>rjvm</groupId>
  <artifactId>jmh-sample</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-generator-annprocess</artifactId>
      <version>1.37</version>
    </dependency>
  </dependencies>
</project>
