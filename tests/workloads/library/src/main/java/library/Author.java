package library;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
public class Author {
    @Id private String name;

    public String getName() {
        return name;
    }
}
