package library;

import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@Transactional
public class Desk {
    private final Books books;

    public Desk(Books books) {
        this.books = books;
    }

    @GetMapping("/books/{id}")
    public Book.View book(@PathVariable long id) {
        return existing(id).view();
    }

    @GetMapping("/books")
    public List<Book.View> search(@RequestParam String author) {
        return books.findByAuthorNameOrderById(author).stream().map(Book::view).toList();
    }

    @PostMapping("/books")
    public Book.View add(@RequestBody Book.View view) {
        Book book = new Book();
        book.author = books.author(view.author()).orElseThrow(() -> new ResponseStatusException(HttpStatus.BAD_REQUEST, "no such author"));
        book.title = view.title();
        book.pages = view.pages();
        return books.save(book).view();
    }

    @PutMapping("/books/{id}/pages")
    public Book.View setPages(@PathVariable long id, @RequestBody int pages) {
        Book book = existing(id);
        book.pages = pages;
        return book.view();
    }

    @DeleteMapping("/books/{id}")
    public void remove(@PathVariable long id) {
        books.delete(existing(id));
    }

    @GetMapping("/authors")
    public List<Books.Output> authors() {
        return books.outputs();
    }

    @GetMapping("/vm")
    public String vm() {
        return System.getProperty("java.vm.name") + "," + System.getProperty("java.home");
    }

    private Book existing(long id) {
        return books.findById(id).orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND, "no such book"));
    }
}
