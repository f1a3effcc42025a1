// A dataflow that runs in a dataflow worker.
#include <algorithm>

#include "runtime/crew/crew.hpp"
#include "runtime/crew/member.hpp"
#include "runtime/plan_shape.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime::crew {

namespace {

// Enough input to keep the worker busy while this process has turns of its own, and writes.
constexpr size_t kMostAhead = size_t{4} << 20;
constexpr size_t kStatePiece = size_t{1} << 20;

class RemoteRunner final : public Runner, private CallRecorder<engine::Feed> {
 public:
  RemoteRunner(Member& member, size_t place, engine::Host& host)
      : Runner(place), member_(member), host_(host), job_(member.add_job(inbox_)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): an archive throws only when it is read
  ~RemoteRunner() override { member_.remove_job(job_); }

  bool open(const Brief& brief) {
    send_terms();
    send({.kind = Kind::kOpen, .text = serialise(brief)});
    const bool is_open = next_message().kind == Kind::kDone;
    process_ = member_.channel().worker_process();
    return is_open;
  }

  engine::Feed& feed(size_t input) override {
    input_ = input;
    return *this;
  }

  void change_table(size_t input, const engine::Batch& rows) override {
    input_ = input;
    record({.kind = Kind::kChangeTable, .rows = rows});
    member_.exchange();
  }

  void enable_preview() override { send({Kind::kPreview}); }

  void run_ahead() override {
    send_terms();
    send({Kind::kRun});
    bytes_ahead_ += runs_.emplace_back(std::exchange(bytes_sent_, 0));
  }
  bool is_ahead() const override { return !runs_.empty(); }
  bool has_room() const override { return bytes_ahead_ < kMostAhead; }

  bool can_step() override {
    if (!is_ahead() || has_step()) return true;
    member_.exchange();
    return has_step();
  }

  bool step() override {
    if (!is_ahead()) {
      run_ahead();
      return true;
    }
    for (;;) {
      const Message message = next_message();
      note_consumed(message);
      if (message.kind == Kind::kFailed) throw_failure(message);
      if (message.kind == Kind::kStep) return end_step(deserialise<Step>(message.text));
      hand_over(message);
    }
  }

  bool finished() const override { return last_step_.finished; }
  engine::Time next_due() const override { return report_.next_due; }

  void persist(engine::Archive& archive) override {
    if (archive.restoring()) {
      for (std::string_view rest = archive.take_rest(); !rest.empty(); member_.exchange()) {
        send({.kind = Kind::kState, .text = std::string(rest.substr(0, kStatePiece))});
        rest.remove_prefix(std::min(rest.size(), kStatePiece));
      }
    }
    send({archive.restoring() ? Kind::kRestore : Kind::kSave});
    for (;;) {
      Message message = next_message();
      if (message.kind == Kind::kFailed) throw_failure(message);
      if (message.kind == Kind::kState) archive.bytes(message.text.data(), message.text.size());
      if (message.kind == Kind::kReport) report_ = deserialise<Report>(message.text);
      if (message.kind != Kind::kDone) continue;
      last_step_.memory_bytes = message.number;
      return;
    }
  }

  // A limit that follows every byte of the outbox would be sent with every run.
  void limit_memory(size_t whole, size_t own) override {
    terms_.query_bytes = whole;
    terms_.dataflow_bytes = std::min(whole, own | 0xffff);
  }
  size_t memory_bytes() const override { return last_step_.memory_bytes; }
  Report report() const override { return report_; }
  int process() const override { return process_; }

 private:
  using Kind = Message::Kind;

  void send(Message message) {
    message.job = job_;
    bytes_sent_ += message.bytes();
    member_.channel().send(message);
  }

  void record(Message message) override {
    send_terms();
    message.number = static_cast<int64_t>(input_);
    send(std::move(message));
  }

  void send_terms() {
    terms_.owner = GetUserId();
    if (std::exchange(sent_terms_, terms_) != terms_) send({.kind = Kind::kTerms, .text = serialise(terms_)});
  }

  bool has_step() const {
    const auto ends_step = [](const Message& message) { return message.kind >= Kind::kStep; };
    return std::ranges::any_of(inbox_, ends_step);
  }

  Message next_message() {
    while (inbox_.empty()) wait();
    Message message = std::move(inbox_.front());
    inbox_.pop_front();
    return message;
  }

  void note_consumed(const Message& message) {
    consumed_ += message.weight;
    if (consumed_ >= kMostUnconsumed / 4) send({Kind::kConsumed, static_cast<int64_t>(std::exchange(consumed_, 0))});
  }

  void hand_over(const Message& message) {
    if (replay_call(message, host_)) return;
    if (message.kind == Kind::kSkip) host_.skip(message.time, message.number);
    if (message.kind == Kind::kReport) report_ = deserialise<Report>(message.text);
    if (message.kind != Kind::kReject) return;
    const auto rejection = deserialise<Rejection>(message.text);
    engine::Fields fields(rejection.names.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i].name = rejection.names[i];
      fields[i].type.sql.oid = rejection.types[i];
    }
    host_.reject(message.time, fields, message.rows, {0, rejection.sqlstate, rejection.error}, message.number);
  }

  bool end_step(const Step& step) {
    last_step_ = step;
    if (step.has_more) return true;
    bytes_ahead_ -= runs_.front();
    runs_.pop_front();
    return false;
  }

  Member& member_;
  engine::Host& host_;
  std::deque<Message> inbox_;
  uint64_t job_;
  int process_ = 0;
  size_t input_ = 0;  // that is being fed
  Terms terms_{InvalidOid, SIZE_MAX, SIZE_MAX};
  Terms sent_terms_;
  std::deque<size_t> runs_;  // the bytes of input of each that has not been handed over
  size_t bytes_sent_ = 0;    // since the last run
  size_t bytes_ahead_ = 0;
  size_t consumed_ = 0;
  Step last_step_;
  Report report_;
};

}  // namespace

std::unique_ptr<Runner> make_remote_runner(Member& member, size_t place, const pg::QueryEntry& query,
                                           const plan::Plan& plan, engine::Host& host) {
  auto runner = std::make_unique<RemoteRunner>(member, place, host);
  if (!runner->open({query.output, query.definition, query.tick, query.settings, plan_text(query.definition, plan)}))
    return nullptr;
  return runner;
}

}  // namespace dsms::runtime::crew
