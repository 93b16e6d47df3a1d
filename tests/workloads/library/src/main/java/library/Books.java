package library;

import java.util.List;
import java.util.Optional;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

public interface Books extends JpaRepository<Book, Long> {
    record Output(String author, long books, long pages) {}

    List<Book> findByAuthorNameOrderById(String name);

    @Query("select a from Author a where a.name = :name")
    Optional<Author> author(String name);

    @Query("select b.author.name, count(b), sum(b.pages) from Book b group by b.author.name order by b.author.name")
    List<Output> outputs();
}
